// What every page does: the viewer's zone, the menu, the search shortcut, forms that show one variant, and half-typed fields.

const zone = `schedulerweb_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
document.cookie = `${zone}; path=/; max-age=31536000; samesite=lax`;

/** @param {HTMLSelectElement} choice */
function showVariant(choice) {
  for (const variant of choice.form.querySelectorAll("[data-variant]")) {
    variant.hidden = variant.dataset.variant !== choice.value;
  }
}

// After Back, the browser restores the choice without an event.
addEventListener("pageshow", () => document.querySelectorAll("[data-variant-switch]").forEach(showVariant));
// In a low window the sidebar scrolls.
document.querySelector("#menu [aria-current]")?.scrollIntoView({ block: "nearest" });
document.querySelector("[aria-invalid='true']")?.focus();

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-variant-switch]")) showVariant(target);
  if (target.matches("[data-select-all]")) {
    for (const box of target.closest("table").querySelectorAll("td [type=checkbox]")) box.checked = target.checked;
  }
});

// A date with no time would be sent as a blank, and a job with a blank start date runs at once.
document.addEventListener("submit", (event) => {
  const unreadable = [...event.target.querySelectorAll("input")].find((input) => input.validity.badInput && !input.closest("[hidden]"));
  if (!unreadable) return;
  event.preventDefault();
  event.stopPropagation();
  unreadable.closest("details")?.setAttribute("open", "");
  unreadable.reportValidity();
}, true);

document.addEventListener("click", ({ target }) => {
  const menu = target.closest("[data-menu]");
  if (menu) menu.ariaExpanded = String(menu.ariaExpanded !== "true");
  for (const dropdown of document.querySelectorAll(".dropdown[open]")) dropdown.open = dropdown.contains(target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
  if (event.key === "Escape") document.querySelector(".dropdown[open]")?.removeAttribute("open");
  if (["ArrowDown", "ArrowUp"].includes(event.key) && event.target.closest(".search")) {
    event.preventDefault();
    const stops = [...document.querySelectorAll(".search :is(input, a)")];
    stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
});
