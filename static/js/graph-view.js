// Zooms, pans and searches a chain's graph, and keeps the view while the page refreshes around it.

const READABLE = 0.8;
const LEGIBLE = 0.6;
const ZOOM_STEP = 1.25;
const SLIP = 6;

// What the view follows, in this order, until the reader moves it.
const WORTH_SEEING = [".chosen", ".marked.flagged", ".step.bad", ".step.busy", ".start"];

/** @type {{scale: number, left: number, top: number, isMoved?: boolean} | undefined} */
let view;
/** In pixels, since the last press. */
let dragged = 0;

const viewport = () => document.querySelector(".graph-view");
const drawing = () => viewport().querySelector("svg");

function wholeScale() {
  const { width, height } = drawing().viewBox.baseVal;
  return Math.min(1, viewport().clientWidth / width, parseFloat(getComputedStyle(viewport()).maxHeight) / height);
}

function resize() {
  const { width, height } = drawing().viewBox.baseVal;
  drawing().setAttribute("width", Math.floor(width * view.scale));
  drawing().setAttribute("height", Math.floor(height * view.scale));
}

function remember() {
  Object.assign(view, { left: viewport().scrollLeft, top: viewport().scrollTop });
}

/** The whole graph if that is readable, or else its width if that is legible: smaller text is better than a hidden END. */
function firstScale() {
  const widthScale = Math.min(1, viewport().clientWidth / drawing().viewBox.baseVal.width);
  if (wholeScale() >= READABLE) return wholeScale();
  return widthScale >= LEGIBLE ? widthScale : READABLE;
}

/** @param {Element} node */
function centre(node) {
  const [box, frame] = [node.getBoundingClientRect(), viewport().getBoundingClientRect()];
  viewport().scrollBy((box.left + box.right - frame.left - frame.right) / 2, (box.top + box.bottom - frame.top - frame.bottom) / 2);
  remember();
}

/** Keeps the middle of the view where it is. @param {number} scale */
function zoom(scale) {
  const box = viewport();
  const next = Math.min(Math.max(scale, wholeScale()), 2);
  const middle = [box.scrollLeft + box.clientWidth / 2, box.scrollTop + box.clientHeight / 2].map((each) => (each * next) / view.scale);
  Object.assign(view, { scale: next, isMoved: true });
  resize();
  box.scrollTo(middle[0] - box.clientWidth / 2, middle[1] - box.clientHeight / 2);
  remember();
}

/** @returns {Element | undefined} */
function markFound() {
  const text = document.querySelector("[data-graph-find]")?.value.trim().toUpperCase();
  const steps = [...viewport().querySelectorAll(".step")];
  const found = text ? steps.filter((step) => step.dataset.node.slice("step:".length).includes(text)) : [];
  for (const step of steps) step.classList.toggle("found", found.includes(step));
  return found[0];
}

function show() {
  if (!viewport()) return;
  const isFirst = !view;
  view ??= { scale: firstScale(), left: 0, top: 0 };
  resize();
  viewport().scrollTo(view.left, view.top);
  markFound();
  const wanted = WORTH_SEEING.map((each) => viewport().querySelector(each)).find(Boolean);
  if (isFirst || !(view.isMoved || wanted.matches(".start"))) centre(wanted);
}

document.addEventListener("click", ({ target }) => {
  const how = target.closest("[data-graph-zoom]")?.value;
  if (how) zoom({ in: view.scale * ZOOM_STEP, out: view.scale / ZOOM_STEP, fit: 0 }[how]);
});

document.addEventListener("input", ({ target }) => {
  const found = target.matches("[data-graph-find]") && markFound();
  if (!found) return;
  zoom(Math.max(view.scale, READABLE));
  centre(found);
});

// Touch scrolls by itself; a mouse drags.
document.addEventListener("pointerdown", () => (dragged = 0));
document.addEventListener("pointermove", ({ target, pointerType, buttons, movementX, movementY }) => {
  if (pointerType !== "mouse" || buttons !== 1 || !target.closest?.(".graph-view")) return;
  viewport().scrollBy(-movementX, -movementY);
  dragged += Math.hypot(movementX, movementY);
});

// A step is a link and moves along with the pointer. A drag that begins on one must neither carry it off nor open it.
document.addEventListener("dragstart", (event) => event.target.closest?.(".graph-view") && event.preventDefault());
document.addEventListener("click", (event) => {
  if (event.detail && dragged > SLIP && event.target.closest(".graph-view")) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", () => {
  if (!view || !viewport()) return;
  view.isMoved ||= view.left !== viewport().scrollLeft || view.top !== viewport().scrollTop;
  remember();
});
document.addEventListener("htmx:afterSwap", show);
document.readyState === "complete" ? show() : addEventListener("load", show);
