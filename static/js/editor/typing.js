// What has been typed into the side panel or a dialog and not yet applied outlasts a redraw and a reload.

const STORE = `typed ${location.pathname}`;

/** For each form, by control: what the server gave, what stands there now, and whether that is newer than what was sent. @type {Record<string, Record<string, unknown[]>>} */
const typed = JSON.parse(sessionStorage.getItem(STORE) ?? "{}");

/** What each control held when its form was sent. @type {WeakMap<Element, unknown>} */
const sent = new WeakMap();

const isTicked = (control) => ["checkbox", "radio"].includes(control.type);
const valueOf = (control) => (isTicked(control) ? control.checked : control.value);

function givenValue(control) {
  if (control.options) return ([...control.options].find((each) => each.defaultSelected) ?? control.options[0])?.value;
  return isTicked(control) ? control.defaultChecked : control.defaultValue;
}

/** @param {HTMLFormElement} form */
const controlsOf = (form) => [...form.querySelectorAll(":is(input, select, textarea)[id]")];

/** The same form stands for different steps and rules. @param {HTMLFormElement} form */
const keyOf = (form) => [form.getAttribute("id"), form.dataset.edit, ...[...form.querySelectorAll("[type=hidden]")].map((each) => each.value)].join();

/** @param {HTMLFormElement} form */
export function remember(form) {
  const changed = controlsOf(form).filter((control) => valueOf(control) !== (sent.get(control) ?? givenValue(control)));
  form.classList.toggle("changed", changed.length > 0);
  store(form, changed.length ? Object.fromEntries(changed.map((each) => [each.id, [givenValue(each), valueOf(each), sent.has(each)]])) : undefined);
}

/** From now on, only what is typed while the answer is awaited counts as typed. @param {HTMLFormElement} form */
export function markSent(form) {
  for (const control of controlsOf(form)) sent.set(control, valueOf(control));
  store(form);
}

/**
 * Keeps what a form held, also if the panel has been drawn anew meanwhile.
 * @param {HTMLFormElement} form @returns {HTMLFormElement | undefined} the form that now stands for it
 */
export function keepUnsent(form) {
  for (const control of controlsOf(form)) sent.delete(control);
  remember(form);
  if (form.isConnected) return form;
  const again = document.getElementById(form.getAttribute("id"));
  if (!again || keyOf(again) !== keyOf(form)) return;
  for (const entry of Object.values(typed[keyOf(form)] ?? {})) entry[2] = true;
  restore(again.parentNode);
  remember(again);
  return again;
}

/** With no values, forgets it. @param {HTMLFormElement} form */
export function store(form, values) {
  typed[keyOf(form)] = values;
  sessionStorage.setItem(STORE, JSON.stringify(typed));
}

/** @param {Element} region */
export function restore(region) {
  for (const form of region.querySelectorAll("form[data-edit]")) {
    for (const control of controlsOf(form)) {
      const [given, value, isNewer] = typed[keyOf(form)]?.[control.id] ?? [];
      if (value === undefined || value === givenValue(control) || (given !== givenValue(control) && !isNewer)) continue;
      control[isTicked(control) ? "checked" : "value"] = value;
      control.dispatchEvent(new Event("change", { bubbles: true }));
      control.closest("details")?.setAttribute("open", "");
      form.classList.add("changed");
    }
  }
}

/**
 * Notes a region's focus, scrolling and what is open.
 * @param {Element} region @returns {(markup: string, keepsScroll: boolean) => () => void} replaces its content, and gives what puts those back
 */
function placeIn(region) {
  const focused = region.contains(document.activeElement) && document.activeElement;
  const open = [...region.querySelectorAll("details[id]")].map((each) => [each.id, each.open]);
  const wasTable = region.querySelector("[data-tab=table]");
  const scrolled = [...region.querySelectorAll("#sheet, #text, #finding-list")].map((each) => [each.id, each.scrollTop]);
  return (markup, keepsScroll) => {
    region.innerHTML = markup;
    for (const [id, isOpen] of open) document.getElementById(id)?.toggleAttribute("open", isOpen);
    restore(region);
    return () => {
      const sameTab = wasTable && region.querySelector("[data-tab=table]");
      for (const [id, top] of keepsScroll || sameTab ? scrolled : []) if (top) document.getElementById(id)?.scrollTo(0, top);
      if (!focused) return region.querySelector("tr[aria-current]")?.scrollIntoView({ block: "nearest" });
      const again = document.getElementById(focused.id) ?? region.querySelector("#sheet, #finding-list");
      again?.focus({ preventScroll: !focused.id });
      if (typeof focused.selectionStart === "number") again?.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
    };
  };
}

/**
 * Replaces regions' content. All is measured before anything changes, so that the page is laid out only once.
 * @param {{region: Element, markup: string, keepsScroll: boolean}[]} parts @param {() => void} meanwhile changes the rest of the page
 */
export function keepingPlaces(parts, meanwhile) {
  const replacers = parts.map(({ region }) => placeIn(region));
  meanwhile();
  for (const putBack of parts.map(({ markup, keepsScroll }, index) => replacers[index](markup, keepsScroll))) putBack();
}
