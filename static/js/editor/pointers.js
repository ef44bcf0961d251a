// Tells a click from a drag, a pinch and a long press, for mouse, pen and touch alike.

import { canvas, markOnly, pan, zoom } from "./canvas.js";
import { commands, follow, openMenuAt, whereToAdd } from "./commands.js";
import { addStep, openPicker } from "./dialogs.js";
import { abandon, bringing, connecting, lassoing, moving, panning, startOf, under } from "./dragging.js";
import { choose } from "./forms.js";
import { arrowOf, selection } from "./selection.js";
import { root, tab } from "./server.js";

const SLIP = { mouse: 4, pen: 6, touch: 9 };
const LONG_PRESS_MS = 550;
const [EDGE, EDGE_SPEED] = [24, 9];
const palette = document.getElementById("palette");

/** @type {{first: PointerEvent, last: PointerEvent, target: Element, drag?: import("./dragging.js").Drag, timer?: number, hasEntered?: boolean} | undefined} */
let press;
/** @type {Map<number, PointerEvent>} */
const fingers = new Map();
let hasDragged = false;
let hasOpenedMenu = false;

const isSimulating = () => tab() === "simulate";
const distance = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

/** @param {PointerEvent} first @param {Element} target */
function dragFrom(first, target) {
  const [piece, handle, node] = ["[data-piece]", "[data-handle]", ".node"].map((each) => target.closest(each));
  if (piece) return bringing(piece);
  if (first.button === 1 || isSimulating()) return panning(first);
  if (handle) return connecting(handle);
  if (node) return moving(first, node.dataset.node);
  const selects = first.shiftKey || first.ctrlKey || first.metaKey || root.querySelector("[data-command=lasso]").ariaPressed === "true";
  return selects ? lassoing(first) : panning(first);
}

/** @param {PointerEvent} event @param {Element} target */
function click(event, target) {
  const [link, handle, arrow, node] = ["a[href]", "[data-handle]", "[data-rule]", ".node"].map((each) => target.closest(each));
  if (isSimulating()) return link && follow(link);
  if (handle) {
    const { tail, outcome } = startOf(handle);
    return openPicker({ after: tail, outcome, keep_places: true }, event);
  }
  const id = node?.dataset.node;
  if (arrow?.dataset.rule) choose([], arrowOf(arrow));
  else if (!event.shiftKey && !event.ctrlKey && !event.metaKey) choose(id ? [id] : []);
  else if (id) choose(selection.nodes.includes(id) ? selection.nodes.filter((each) => each !== id) : [...selection.nodes, id]);
}

function letGo() {
  clearTimeout(press?.timer);
  press?.drag?.clear?.();
  markOnly("target", []);
  canvas.classList.remove("dragging");
  press = undefined;
}

function cancel() {
  const wasDragging = press?.drag;
  letGo();
  if (wasDragging) abandon();
}

/** While something is held near the canvas's edge, the view moves that way. */
function scrollAtEdge(held) {
  if (press !== held) return;
  const { left, right, top, bottom } = canvas.getBoundingClientRect();
  const push = (at, low, high) => EDGE_SPEED * ((at < low + EDGE) - (at > high - EDGE));
  const [x, y] = [push(held.last.clientX, left, right), push(held.last.clientY, top, bottom)];
  // A piece of the palette crosses the edge on its way in, and may be taken back out.
  held.hasEntered ||= !x && !y;
  if ((x || y) && (!palette.contains(held.target) || (held.hasEntered && under(held.last, "#canvas")))) {
    pan(x, y);
    held.drag.move(held.last);
  }
  requestAnimationFrame(() => scrollAtEdge(held));
}

canvas.addEventListener("pointerdown", (event) => {
  hasOpenedMenu = false;
  if (event.button > 1) return;
  canvas.setPointerCapture(event.pointerId);
  if (event.isPrimary) fingers.clear();
  fingers.set(event.pointerId, event);
  if (fingers.size > 1) return cancel();
  press = { first: event, last: event, target: event.target };
  if (event.pointerType !== "touch" || isSimulating()) return;
  press.timer = setTimeout(() => {
    letGo();
    hasOpenedMenu = true;
    openMenuAt(event);
  }, LONG_PRESS_MS);
});

// Lifting the finger would click whatever part of the menu has opened under it.
canvas.addEventListener("touchend", (event) => hasOpenedMenu && event.cancelable && event.preventDefault());

palette.addEventListener("pointerdown", (event) => {
  hasDragged = false;
  if (event.button === 0 && event.target.closest("[data-piece]")) press = { first: event, last: event, target: event.target };
});

palette.addEventListener("click", ({ target, detail }) => {
  const piece = target.closest("[data-piece]");
  if (piece && !(hasDragged && detail)) addStep(piece, whereToAdd());
});

/** @param {PointerEvent} event */
function pinch(event) {
  const before = fingers.get(event.pointerId);
  const other = [...fingers.values()].find((each) => each !== before);
  pan((event.clientX - before.clientX) / 2, (event.clientY - before.clientY) / 2);
  zoom(distance(event, other) / (distance(before, other) || 1), { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 });
}

addEventListener("pointermove", (event) => {
  if (fingers.has(event.pointerId)) {
    if (fingers.size > 1) pinch(event);
    fingers.set(event.pointerId, event);
  }
  if (press?.first.pointerId !== event.pointerId) return;
  press.last = event;
  if (!press.drag) {
    if (distance(event, press.first) < (SLIP[event.pointerType] ?? SLIP.mouse)) return;
    clearTimeout(press.timer);
    hasDragged = true;
    canvas.classList.add("dragging");
    press.drag = dragFrom(press.first, press.target);
    if (press.drag.scrolls) scrollAtEdge(press);
  }
  press.drag.move(event);
});

addEventListener("pointerup", (event) => {
  fingers.delete(event.pointerId);
  if (press?.first.pointerId !== event.pointerId) return;
  const { drag, target } = press;
  // Before the page changes, as looking under the pointer would then wait for its layout.
  drag?.end?.(event);
  letGo();
  if (!drag && event.button === 0 && !target.closest("[data-piece]")) click(event, target);
});

addEventListener("pointercancel", (event) => {
  fingers.delete(event.pointerId);
  cancel();
});
addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
// An answer to an earlier gesture has put everything back where it was.
root.addEventListener("redrawn", () => press?.drag?.move(press.last));

canvas.addEventListener("dblclick", (event) => {
  if (isSimulating()) return;
  if (under(event, ".node, .arrow")) commands.rename();
  else openPicker(whereToAdd(event), event);
});

canvas.addEventListener("contextmenu", (event) => {
  event.preventDefault();
  if (!isSimulating() && event.pointerType !== "touch") openMenuAt(event);
});

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
  const [x, y] = [event.deltaX * pixels, event.deltaY * pixels];
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(-Math.max(-25, Math.min(y, 25)) / 100), event);
  else if (event.shiftKey) pan(-x - y, 0);
  else pan(-x, -y);
}, { passive: false });
