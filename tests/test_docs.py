"""The documentation's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support.command_line import COMMAND, parse
from support.engines import run_python

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def examples(page):
    """Return the page's Python blocks as one script, in which each line keeps its number."""
    lines, inside = [], False
    for line in page.read_text(encoding="utf-8").split("\n"):
        is_fence = line.startswith("```")
        if is_fence:
            inside = line == "```python"
        lines.append(line if inside and not is_fence else "")
    return "\n".join(lines)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page).strip()], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A page has a process of its own, as examples change global state, such as jieba's words."""
    script, folder = tmp_path / f"{page.stem}_page.py", tmp_path / "empty"
    script.write_text(examples(page), encoding="utf-8")
    folder.mkdir()
    monkeypatch.chdir(folder)
    run_python(script)


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize("name", ["command-line.md", "fine-tuning.md"])
def test_the_commands_print_what_their_page_shows(name):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    sessions = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |^```)", page)
    assert sessions
    for command, shown in sessions:
        line = command.replace("piecework", shlex.join(COMMAND), 1)
        assert subprocess.check_output(line, shell=True, encoding="utf-8").split() == shown.split()


def test_all_other_commands_are_right_calls():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    lines = re.findall(r"(?m)(?:^|^\$ |\| |bin/)(piecework [a-z]+ +-.*)", text)
    assert lines
    for line in lines:
        parse(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    for path in re.findall(r"`((?:benchmarks|docs|native|scripts|src|tests)/[\w./-]*)[` ]", prose(page)):
        assert (ROOT / path).exists(), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target
