"""Times the chain editor in Chromium, from a gesture's end to the painted graph and findings.

python -m benchmarks.editor
"""

import argparse
import os
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import django
from playwright.sync_api import expect, sync_playwright

TARGETS_MS = {50: 150, 500: 1000}
# A task queued from a frame's callback runs once that frame has been painted.
_STOPWATCH = """() => {
  for (const type of ["pointerup", "keydown"]) addEventListener(type, (it) => (window.began = it.timeStamp), true);
  let revision;
  const root = document.getElementById("chain-editor");
  window.nextRedraw = () => {
    revision = root.dataset.revision;
    window.took = new Promise((resolve) => (window.report = resolve));
    return revision;
  };
  root.addEventListener("redrawn", () => {
    if (root.dataset.revision === revision) return;
    const report = window.report;
    requestAnimationFrame(() => setTimeout(() => report?.(performance.now() - window.began)));
  });
}"""


def time_gestures(editor: Any, steps: list[str], rounds: int, cpu: Callable[[], float]) -> dict[str, list[list[float]]]:
    """Wall time and the web server's processor time. Each round works on another step, so no check is cached."""
    page, times = editor.page, defaultdict(list)
    page.evaluate(_STOPWATCH)

    def timed(name: str, gesture: Callable[..., None], *arguments: Any) -> None:
        revision = page.evaluate("nextRedraw()")
        before = cpu()
        gesture(*arguments)
        if page.locator("#chain-editor").get_attribute("data-revision") == revision:
            raise SystemExit(f"The gesture '{name}' made no edit.")
        times[name].append([page.evaluate("window.took"), (cpu() - before) * 1000])

    for step in steps[len(steps) // 2 :][:rounds]:
        page.get_by_label("Find a step").fill(step)
        editor.keys("Enter")
        x, y = editor.middle(step)
        timed("move a step", editor.drag, (x, y), (x + 12, y + 12))
        timed("drop a program", editor.bring, "EXTRA", editor.empty_spot())
        timed("draw an arrow", editor.connect, step, "EXTRA", "failed")
        timed("delete a step", editor.keys, "Delete")
        timed("undo", editor.keys, "Control+z")
        editor.click(editor.middle("EXTRA"))
        timed("rename a step", editor.keys, "F2", *f"AFTER_{step}", "Enter")
        timed("tidy", editor.press, "Tidy")
    return times


def measure(site: Any, page: Any, rounds: int) -> None:
    from tests.chains.graph import samples
    from tests.support.browser import log_in
    from tests.support.chains import chain_fields
    from tests.support.editor import Editor

    web = site.child_of(site.up(), "web")

    def cpu() -> float:
        return float(sum(sum(each.cpu_times()[:2]) for each in [web, *web.children()]))

    site.api("POST", "/programs", {"name": "EXTRA", "action": {"script": "true"}})
    log_in(page, site)
    print(f"{'ms':32}{'median':>8}{'worst':>8}{'server CPU':>12}{'target':>8}")
    for size, target in TARGETS_MS.items():
        for shape in (samples.batch, samples.sequence, samples.wide, samples.layers, samples.timed):
            steps, rules = shape(size)
            name = f"{shape.__name__}_{size}".upper()
            fields = chain_fields(dict.fromkeys(steps, "true"), *(" -> ".join(rule) for rule in rules))
            site.api("POST", "/chains", {"name": name} | fields)
            (editor := Editor(page)).open(site, name)
            for gesture, times in time_gestures(editor, steps, rounds, cpu).items():
                walls, cpus = zip(*times, strict=True)
                figures = f"{statistics.median(walls):8.0f}{max(walls):8.0f}{statistics.median(cpus):12.0f}"
                print(f"{name.lower():14}{gesture:18}{figures}{target:8}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"SCHEDULERWEB_HOME": folder, "DJANGO_SETTINGS_MODULE": "schedulerweb.settings"}
        django.setup()
        from tests.support.browser import PATIENCE_MS, QUIET
        from tests.support.installation import Installation

        expect.set_options(timeout=PATIENCE_MS)
        site = Installation(Path(folder))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            try:
                measure(site, browser.new_page(viewport={"width": 1360, "height": 900}), rounds)
            finally:
                browser.close()
                site.kill_all()


if __name__ == "__main__":
    main()
