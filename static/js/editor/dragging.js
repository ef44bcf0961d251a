// What each kind of drag does. Each begins on the first movement, and gives what to do as it goes on and when it ends.

import { arrows, boxOf, canvas, curve, draw, markOnly, nodes, pan, pointAt, runsAcross, scale, svg } from "./canvas.js";
import { addStep, make, openPicker } from "./dialogs.js";
import { choose } from "./forms.js";
import { arrowOf, paint, select, selection } from "./selection.js";

/** @typedef {{move: (event: PointerEvent) => void, end?: (event: PointerEvent) => void, clear?: () => void, scrolls?: boolean}} Drag */

const NEW_STEP = { width: 150, height: 45 };
const SNAP = 7;

/** Finds what lies under the pointer, also beneath what is being dragged. @param {PointerEvent} event */
function finderAt({ clientX, clientY }) {
  const stack = document.elementsFromPoint(clientX, clientY);
  return (selector) => stack.map((each) => each.closest(selector)).find((each) => each && canvas.contains(each));
}

/** @param {PointerEvent} event @param {string} selector */
export const under = (event, selector) => finderAt(event)(selector);

const ARROW = ".arrow:not([data-place=''])";
const middleOf = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

/** The shift that brings a point in line with one of these, if one is near. */
function snap(point, others) {
  const nearest = (axis) => others.map((other) => other[axis] - point[axis]).reduce((best, gap) => (Math.abs(gap) < Math.abs(best) ? gap : best), Infinity);
  const within = (gap) => (Math.abs(gap) * scale() <= SNAP ? gap : 0);
  return { x: within(nearest("x")), y: within(nearest("y")) };
}

const middlesBut = (ids) => [...nodes.keys()].filter((id) => !ids.has(id)).map((id) => middleOf(boxOf(id)));

/** The corner for a new step whose middle is about here. @param {import("./canvas.js").Point} point */
export function cornerFor(point) {
  const shift = snap(point, middlesBut(new Set()));
  return [point.x + shift.x - NEW_STEP.width / 2, point.y + shift.y - NEW_STEP.height / 2];
}

/** @param {PointerEvent} first @returns {Drag} */
export function panning(first) {
  let last = first;
  return {
    move(event) {
      pan(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    },
  };
}

/** @param {PointerEvent} first @returns {Drag} */
export function lassoing(first) {
  const [lasso, from, before] = [document.getElementById("lasso"), pointAt(first), selection.nodes];
  return {
    scrolls: true,
    move(event) {
      const to = pointAt(event);
      const touches = (low, length, axis) => low < Math.max(from[axis], to[axis]) && low + length > Math.min(from[axis], to[axis]);
      const caught = [...nodes.keys()].filter((id) => {
        const { x, y, width, height } = boxOf(id);
        return touches(x, width, "x") && touches(y, height, "y");
      });
      select([...new Set([...(first.ctrlKey || first.metaKey ? before : []), ...caught])]);
      const [x, y] = [(from.x - to.x) * scale(), (from.y - to.y) * scale()];
      const { left, top } = canvas.getBoundingClientRect();
      const frame = { left: event.clientX - left + Math.min(x, 0), top: event.clientY - top + Math.min(y, 0), width: Math.abs(x), height: Math.abs(y) };
      for (const [name, pixels] of Object.entries(frame)) lasso.style[name] = `${pixels}px`;
      lasso.hidden = false;
    },
    end: () => choose(selection.nodes),
    clear: () => (lasso.hidden = true),
  };
}

/** Shows these nodes at their new corners, with plain lines to them until the server has drawn the arrows. @param {Map<string, number[]>} corners */
export function showMoved(corners) {
  for (const [id, [x, y]] of corners) nodes.get(id)?.setAttribute("transform", `translate(${x} ${y})`);
  const side = (box, far) => (runsAcross() ? { ...middleOf(box), x: box.x + far * box.width } : { ...middleOf(box), y: box.y + far * box.height });
  for (const arrow of arrows()) {
    const { tail, head } = arrow.dataset;
    if (!(corners.has(tail) || corners.has(head)) || !arrow.matches(".arrow")) continue;
    arrow.classList.add("loose");
    arrow.removeAttribute("transform");
    arrow.querySelector("path:not(.reach)").setAttribute("d", curve(side(boxOf(tail), 1), side(boxOf(head), 0)));
  }
}

/** @param {PointerEvent} first @param {string} id @returns {Drag} */
export function moving(first, id) {
  if (!selection.nodes.includes(id)) choose([id]);
  const [from, boxes] = [pointAt(first), new Map(selection.nodes.map((each) => [each, boxOf(each)]))];
  const [held, others] = [middleOf(boxes.get(id)), middlesBut(boxes)];
  const hasArrows = arrows().some(({ dataset }) => dataset.tail === id || dataset.head === id);
  const target = (event) => (boxes.size === 1 && nodes.get(id)?.matches(".step") && !hasArrows ? under(event, ARROW) : undefined);
  let corners;
  return {
    scrolls: true,
    move(event) {
      const to = pointAt(event);
      const [x, y] = [to.x - from.x, to.y - from.y];
      const shift = snap({ x: held.x + x, y: held.y + y }, others);
      corners = new Map([...boxes].map(([each, box]) => [each, [box.x + x + shift.x, box.y + y + shift.y]]));
      showMoved(corners);
      markOnly("target", [target(event)]);
    },
    end(event) {
      const arrow = target(event);
      if (arrow) make({ do: "insert", step: id.replace("step:", ""), into: arrowOf(arrow), keep_places: true });
      else make({ do: "move", to: Object.fromEntries(corners) });
    },
  };
}

/** @param {SVGCircleElement} handle */
export function startOf({ dataset, parentNode }) {
  return { tail: parentNode.dataset.node, outcome: dataset.handle === "failed" ? "FAILED" : "SUCCEEDED" };
}

/** @param {SVGCircleElement} handle @returns {Drag} */
export function connecting(handle) {
  const { tail, outcome } = startOf(handle);
  const from = { x: boxOf(tail).x + handle.cx.baseVal.value, y: boxOf(tail).y + handle.cy.baseVal.value };
  const line = document.createElementNS(svg().namespaceURI, "path");
  line.classList.add("drawing", handle.dataset.handle);
  const target = (event) => [under(event, ".node:not(.start, .gather)")].find((node) => node?.dataset.node !== tail);
  return {
    scrolls: true,
    move(event) {
      line.setAttribute("d", curve(from, pointAt(event)));
      if (!line.isConnected) svg().append(line);
      markOnly("target", [target(event)]);
    },
    end(event) {
      const head = target(event)?.dataset.node;
      if (head) return make({ do: "connect", tail, outcome, head, keep_places: true }, event);
      if (under(event, ".node") || !under(event, "#canvas")) return;
      const { x, y } = pointAt(event);
      const ahead = runsAcross() ? { x: x + NEW_STEP.width / 2, y } : { x, y: y + NEW_STEP.height / 2 };
      openPicker({ at: cornerFor(ahead), after: tail, outcome }, event);
    },
    clear: () => line.remove(),
  };
}

/** @param {HTMLElement} piece of the palette @returns {Drag} */
export function bringing(piece) {
  const ghost = document.body.appendChild(piece.cloneNode(true));
  ghost.classList.add("ghost");
  return {
    scrolls: true,
    move(event) {
      const find = finderAt(event);
      Object.assign(ghost.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
      markOnly("target", [find(".node") ? find(".step, .start") : find(ARROW)]);
    },
    end(event) {
      const find = finderAt(event);
      const [arrow, node] = [find(ARROW), find(".step, .start")];
      if (node) addStep(piece, { after: node.dataset.node, keep_places: true });
      else if (arrow) addStep(piece, { into: arrowOf(arrow), keep_places: true });
      else if (find("#canvas")) addStep(piece, { at: cornerFor(pointAt(event)) });
      canvas.focus({ preventScroll: true });
    },
    clear: () => ghost.remove(),
  };
}

/** Puts back what a drag has moved. */
export function abandon() {
  draw();
  paint();
}
