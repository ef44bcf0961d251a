"""The manual's examples and links."""

import re
import shlex

import pytest
import typer

from schedulerweb.cli import calendar, commands
from schedulerweb.core.definitions import plans
from schedulerweb.core.definitions.kinds import KINDS
from schedulerweb.core.definitions.yaml_text import read_yaml
from schedulerweb.transfer.yaml_files import plan_yaml
from tests.support.installation import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_LISTS = {kind.plural.replace(" ", "_") for kind in KINDS.values()}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def definitions_in(page):
    """Other programs' files and parts of a definition are YAML too."""
    return [text for text in blocks(page, "yaml") if _LISTS & set(read_yaml(text)[0].data)]


@pytest.mark.parametrize("page", [page for page in PAGES if definitions_in(page)], ids=lambda page: page.name)
def test_the_definitions_apply(page, admin):
    for text in definitions_in(page):
        plans.apply(admin, changes := plan_yaml(admin, {page.name: text}))
        assert changes


def test_each_command_has_the_options_that_it_is_shown_with():
    commands.add_to(app := typer.Typer(), [key.replace("_", "-") for key in KINDS])
    root, wrong = typer.main.get_command(app), []
    examples = [text.replace("\\\n", "") for page in PAGES for text in blocks(page, "sh")]
    lines = [line for text in examples for line in re.findall(r"(?m)^schedulerweb (.*)", text)]
    for line in lines:
        command, words = root, shlex.split(line, comments=True)
        if words[0] == "calendar":
            calendar.parser().parse_args(words[1:])
            continue
        while words and hasattr(command, "commands") and command:
            command = command.commands.get(words.pop(0))
        known = {name for each in command.params for name in each.opts + each.secondary_opts} if command else set()
        if not command or {option for word in words for option in re.findall(r"^\[?(--[\w-]+)", word)} - known:
            wrong.append(line)
    assert (wrong, len(lines) > 50) == ([], True)


def test_each_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if heading and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            if not target.exists() or (heading and heading not in anchors):
                broken.append(f"{page.name}: {path}#{heading}")
    assert broken == []
