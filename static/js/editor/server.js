// Talks to the server, one request after another, and puts in what comes back. The canvas shows only what is saved.

import { draw, keepInView, reveal, showsSpareEnd } from "./canvas.js";
import { paint, readFrom, selection, writeTo } from "./selection.js";
import { keepingPlaces } from "./typing.js";

/** @typedef {{message: string, field?: string[], position?: number}} Problem */
/** @typedef {{problems?: Problem[], question?: string, go?: string, graph?: string, revision?: string}} Answer */

const PATIENCE_MS = 60_000;
const RETRY_MS = 3000;

export const root = document.getElementById("chain-editor");
const trouble = document.getElementById("trouble");

let view = new URLSearchParams(root.dataset.view);
// Counts changes of view, as an answer to an older one must not bring that back.
let viewNumber = 0;
let isDrawnForEditing = view.get("tab") !== "simulate";
/** What each region was last filled with. @type {Record<string, string>} */
const markups = {};
let queue = Promise.resolve();
let waiting = 0;
let unsaved = 0;
// Counts refusals. Whatever was queued behind one is dropped, as it may build on it.
let refusals = 0;

export const tab = () => view.get("tab") ?? "details";

/** With no message, takes it away. @param {string} [message] */
export function say(message = "") {
  trouble.hidden = !message;
  trouble.querySelector("span").textContent = message;
}

/** @template T @param {() => Promise<T>} work @returns {Promise<T | undefined>} */
function inTurn(work) {
  const before = refusals;
  root.ariaBusy = String(++waiting > 0);
  const done = queue.then(() => (before === refusals ? work() : undefined)).finally(() => (root.ariaBusy = String(--waiting > 0)));
  queue = done.catch(reportError);
  return done;
}

/** @param {string} path @param {RequestInit} [options] */
async function request(path, options) {
  const response = await fetch(root.dataset.url + path, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.redirected) throw new Error("You are logged out, or the chain is gone. Reload the page.");
  if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
  return response;
}

/** @param {RequestInit} options @returns {Promise<Answer>} */
async function ask(options, asked = viewNumber) {
  const answer = await (await request(`?${view}`, options)).json();
  if (answer.revision) put(answer, asked === viewNumber);
  return answer;
}

function put(parts, isCurrent) {
  const isEdited = root.dataset.revision !== parts.revision;
  const showedEnd = showsSpareEnd();
  const shown = new URLSearchParams(parts.view);
  const names = ["findings", "standing", ...(isCurrent ? ["panel"] : [])].filter((name) => parts[name] && parts[name] !== markups[name]);
  const regions = names.map((name) => ({
    region: document.getElementById(name),
    markup: (markups[name] = parts[name]),
    keepsScroll: name !== "panel" || parts.view === root.dataset.view,
  }));
  keepingPlaces(regions, () => {
    root.dataset.revision = parts.revision;
    for (const way of ["Undo", "Redo"]) {
      const label = parts[way.toLowerCase()];
      Object.assign(root.querySelector(`.editor-bar [aria-label=${way}]`), { disabled: !label, title: `${way}: ${label}` });
    }
    if (parts.graph) draw(parts.graph);
  });
  if (parts.graph) {
    if (isEdited && (parts.isLaidOut || (showedEnd && showsSpareEnd() === false))) keepInView();
    isDrawnForEditing = shown.get("tab") !== "simulate";
  }
  if (isCurrent) {
    const before = selection.nodes[0];
    readFrom((view = shown));
    if (selection.nodes[0] !== before) reveal(selection.nodes[0]);
    root.dataset.view = parts.view;
    // The browser fetches the page's icon anew each time.
    if (location.search.slice(1) !== String(view)) history.replaceState(null, "", `?${view}`);
  }
  paint();
  root.dispatchEvent(new Event("redrawn"));
}

/** @param {Error} error */
const reasonOf = (error) => (error.name === "Error" ? error.message : "The server does not answer.");

/** Shows another tab, selection or simulation. @param {URLSearchParams} [next] */
export function navigate(next = view) {
  view = next;
  const number = ++viewNumber;
  return inTurn(async () => {
    if (number !== viewNumber) return;
    const headers = isDrawnForEditing ? { "X-Drawn-Revision": root.dataset.revision } : {};
    const { problems } = await ask({ headers }).catch((error) => ({ problems: [{ message: reasonOf(error) }] }));
    if (!problems) return;
    refuse();
    say(problems[0].message);
  });
}

/** @param {string} path @returns {Promise<string | void>} */
export const fetchMarkup = (path) => inTurn(() => request(path).then((response) => response.text()).catch((error) => say(reasonOf(error))));

/** Has the side panel follow what was selected on the canvas. */
export const showSelection = () => navigate(writeTo(new URLSearchParams(view)));

/** An answer may have been lost although its edit was saved, so this asks until it knows. @param {string} revision */
async function findOut(revision) {
  try {
    await ask({});
    say(root.dataset.revision === revision ? "Your last change was not saved. The canvas shows the saved draft." : "");
  } catch {
    setTimeout(() => inTurn(() => findOut(revision)), RETRY_MS);
  }
}

/**
 * @param {object} edit
 * @param {{form?: object, revision?: string, showProblems?: (problems: Problem[]) => void}} [options]
 * @returns {Promise<Answer | undefined>} nothing unless the edit was made, or needs an answer
 */
export function send(edit, { form, revision: seen, showProblems } = {}) {
  const asked = viewNumber;
  unsaved += 1;
  const made = inTurn(async () => {
    const revision = seen ?? root.dataset.revision;
    const headers = { "Content-Type": "application/json", "X-CSRFToken": root.dataset.token };
    // What was typed before a reload is put back with no input event.
    if (showProblems) delete markups.panel;
    let answer;
    try {
      answer = await ask({ method: "POST", headers, body: JSON.stringify({ revision, edit, form }) }, asked);
    } catch (error) {
      refuse();
      const message = `${reasonOf(error)} Your last change may not be saved. The canvas shows the draft as last saved.`;
      showProblems?.([{ message }]);
      say(message);
      await findOut(revision);
      return;
    }
    say();
    if (answer.problems) {
      refuse();
      if (showProblems && !answer.revision) showProblems(answer.problems);
      else say(answer.problems.map(({ message }) => message).join(" "));
      if (answer.revision) root.dispatchEvent(new Event("overtaken"));
      return;
    }
    document.getElementById("said").textContent = edit.do === "undo" ? `Undone: ${answer.redo}` : (answer.undo ?? "");
    return answer;
  });
  return made.finally(() => (unsaved -= 1));
}

function refuse() {
  refusals += 1;
  view = new URLSearchParams(root.dataset.view);
  draw();
  readFrom(view);
}

readFrom(view);
// The panel then no longer shows what it was filled with.
document.getElementById("panel").addEventListener("input", () => delete markups.panel);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
