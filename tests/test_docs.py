"""Each page's examples run as written, in order, in an empty folder.

A `text` block quotes what the example before it prints, with ... for what is left out.
A `console` block is neither run nor checked.
"""

import re
import shlex
from pathlib import Path

import pytest

import rulenet as rn
from rulenet.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"```(python|sh|text)\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"(?:^|\.venv/bin/)rulenet (.*)", re.MULTILINE)


def is_quoted(quote, printed):
    """Say whether the lines of a quote are among the printed ones, in order."""
    lines = iter(printed.splitlines())
    patterns = (
        ".*".join(map(re.escape, line.split("..."))) for line in quote.splitlines()
    )
    return all(any(re.fullmatch(each, line) for line in lines) for each in patterns)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        printed = capsys.readouterr().out
        if language == "text":
            assert is_quoted(block, printed), f"it now prints:\n{printed}"
        elif language == "python":
            exec(block, names)
        else:
            for command in COMMAND.findall(block):
                assert main(shlex.split(command, comments=True)) == 0, command


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site_lead_somewhere(name):
    """`mkdocs build --strict` checks those of the other pages."""
    links = re.findall(r"\]\((?!https?:)([^)]+)", (ROOT / name).read_text("utf-8"))
    for path, _, anchor in (link.partition("#") for link in links):
        assert (ROOT / path).exists(), path
        if anchor:
            text = (ROOT / path).read_text("utf-8").lower().replace(" ", "-")
            headings = re.findall(r"^#+-(.*)", re.sub(r"[^\w#\n-]", "", text), re.M)
            assert anchor in headings, f"{path}#{anchor}"


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert set(re.findall(r"^::: rulenet\.(\w+)$", page, re.M)) == set(rn.__all__)
