// The drawing: which part of it is in view, and where its nodes are.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {width: number, height: number}} Box */

const [FARTHEST, FAR, READABLE, NEAREST] = [0.02, 0.25, 0.6, 2.5];
const MARGIN = 36;
const DOTS = 20;
const PLACE = / transform="(translate[^"]*)"/;

export const canvas = document.getElementById("canvas");

/** The graph's point at the canvas's top left, and the pixels for each of its units. */
const view = { x: 0, y: 0, scale: 1 };
/** @type {Map<string, SVGElement>} */
export const nodes = new Map();
/** @type {Box} */
let frame;
let drawn = JSON.parse(document.getElementById("first-graph").textContent);
/** By the line of the server's SVG that each was made from, less its place. An arrow that a gesture has changed is marked as loose. @type {Map<string, SVGElement>} */
let elements = new Map();

export const svg = () => canvas.querySelector("svg");
export const scale = () => view.scale;
export const runsAcross = () => svg().dataset.direction === "across";
export const arrows = () => [...canvas.querySelectorAll(".arrow, .note")];

/** Shows this SVG, or else the last one again, as the server drew it. @param {string} [markup] */
export function draw(markup = drawn) {
  const [opening, ...placed] = (drawn = markup).trim().split("\n").slice(0, -1);
  const lines = placed.map((line) => line.replace(PLACE, ""));
  const fresh = [...new Set(lines)].filter((line) => !elements.get(line)?.matches(":not(.loose)"));
  const parsed = Object.assign(document.createElement("div"), { innerHTML: `${opening}${fresh.join("")}</svg>` }).firstChild;
  const [icons, ...made] = parsed.children;
  const known = new Map([...elements, ...fresh.map((line, index) => [line, made[index]])]);
  elements = new Map(lines.map((line) => [line, known.get(line)]));
  placed.forEach((line, index) => {
    const [place, element] = [PLACE.exec(line)?.[1], known.get(lines[index])];
    if (place && place !== element.getAttribute("transform")) element.setAttribute("transform", place);
  });
  if (!svg()) canvas.append(parsed.cloneNode());
  svg().dataset.direction = parsed.dataset.direction;
  arrange([icons.isEqualNode(svg().firstChild) ? svg().firstChild : icons, ...elements.values()]);
  const { x, y, width, height } = parsed.viewBox.baseVal;
  frame = { x, y, width, height };
  nodes.clear();
  for (const each of elements.values()) if (each.dataset.node) nodes.set(each.dataset.node, each);
  canvas.classList.toggle("has-steps", [...nodes.keys()].some((id) => id.startsWith("step:")));
}

/** Leaves alone what is there already, which the browser then need not lay out again. @param {Element[]} children */
function arrange(children) {
  const [parent, wanted] = [svg(), new Set(children)];
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function show() {
  const { clientWidth, clientHeight } = canvas;
  const box = [view.x, view.y, clientWidth / view.scale, clientHeight / view.scale].join(" ");
  if (box !== svg().getAttribute("viewBox")) svg().setAttribute("viewBox", box);
  canvas.classList.toggle("far", view.scale < FAR);
  const dots = DOTS * view.scale * 2 ** Math.max(0, Math.ceil(Math.log2(READABLE / view.scale)));
  canvas.style.backgroundSize = `${dots}px ${dots}px`;
  canvas.style.backgroundPosition = `${-view.x * view.scale}px ${-view.y * view.scale}px`;
}

/** @param {string} id @returns {Box} */
export function boxOf(id) {
  const { transform, dataset } = nodes.get(id);
  const { e: x, f: y } = transform.baseVal[0].matrix;
  const [width, height] = dataset.size.split(" ").map(Number);
  return { x, y, width, height };
}

/** @param {{clientX: number, clientY: number}} pointer @returns {Point} */
export function pointAt({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: view.x + (clientX - left) / view.scale, y: view.y + (clientY - top) / view.scale };
}

export function middle() {
  const { left, right, top, bottom } = canvas.getBoundingClientRect();
  return { clientX: (left + right) / 2, clientY: (top + bottom) / 2 };
}

/** In pixels of the screen. @param {number} x @param {number} y */
export function pan(x, y) {
  view.x -= x / view.scale;
  view.y -= y / view.scale;
  show();
}

/** What is under the pointer stays there. @param {number} factor */
export function zoom(factor, pointer = middle()) {
  const before = pointAt(pointer);
  view.scale = Math.min(Math.max(view.scale * factor, Math.min(FARTHEST, wholeScale())), NEAREST);
  const after = pointAt(pointer);
  pan((after.x - before.x) * view.scale, (after.y - before.y) * view.scale);
}

const wholeScale = () => Math.min(1, (canvas.clientWidth - MARGIN) / frame.width, (canvas.clientHeight - 3 * MARGIN) / frame.height);

/** @param {Box} box */
function centre({ x, y, width, height }) {
  view.x = x + (width - canvas.clientWidth / view.scale) / 2;
  view.y = y + (height - canvas.clientHeight / view.scale) / 2;
  show();
}

export function fit() {
  view.scale = wholeScale();
  centre(frame);
  pan(0, -MARGIN / 2);
}

/** After the server has moved things. */
export const keepInView = () => wholeScale() >= READABLE && fit();

/** Undefined once an arrow leads to END. Until then it moves ahead of the steps that are dropped. */
export function showsSpareEnd() {
  if (!nodes.get("end:0")?.matches(".spare")) return undefined;
  const { x, y, width, height } = boxOf("end:0");
  const within = (at, length, room) => at >= 0 && (at + length) * view.scale <= room;
  return within(x - view.x, width, canvas.clientWidth) && within(y - view.y, height, canvas.clientHeight);
}

/** The whole graph if that can be read, and otherwise its beginning. */
export function fitReadably() {
  if (wholeScale() >= READABLE) return fit();
  view.scale = 0.75;
  centre(boxOf("start"));
  const within = (at, from, length, room) => (length <= room ? from - (room - length) / 2 : Math.max(from, Math.min(at, from + length - room)));
  view.x = within(view.x, frame.x, frame.width, canvas.clientWidth / view.scale);
  view.y = within(view.y, frame.y, frame.height, (canvas.clientHeight - MARGIN) / view.scale);
  show();
}

/** Brings a node to the middle, large enough to read. @param {string} id */
export function goTo(id) {
  if (!nodes.has(id)) return;
  if (view.scale < READABLE) view.scale = 1;
  centre(boxOf(id));
}

/** Moves the view only if the node is outside it. @param {string} id */
export function reveal(id) {
  if (!nodes.has(id)) return;
  const box = boxOf(id);
  const beyond = (low, length, from, room) => {
    const [before, after] = [(low - from) * view.scale, (low + length - from) * view.scale - room];
    return before < 0 ? MARGIN - before : after > 0 ? -after - 2 * MARGIN : 0;
  };
  pan(beyond(box.x, box.width, view.x, canvas.clientWidth), beyond(box.y, box.height, view.y, canvas.clientHeight));
}

/** A line that leaves and arrives the way that the graph runs. @param {Point} from @param {Point} to */
export function curve(from, to) {
  const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
  const bends = runsAcross() ? `${x},${from.y} ${x},${to.y}` : `${from.x},${y} ${to.x},${y}`;
  return `M${from.x},${from.y}C${bends} ${to.x},${to.y}`;
}

/** Gives a class to these elements alone. @param {string} name @param {Iterable<Element | undefined>} elements */
export function markOnly(name, elements) {
  for (const each of canvas.querySelectorAll(`.${name}`)) each.classList.remove(name);
  for (const each of elements) each?.classList.add(name);
}

draw();
show();
let width = canvas.clientWidth;
new ResizeObserver(() => {
  pan((canvas.clientWidth - width) / 2, 0);
  width = canvas.clientWidth;
}).observe(canvas);
