"""The manual's pages, and the blocks of code and the links in them."""

import re
import textwrap
from typing import NamedTuple

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(
    r"^ *```(?P<info>[^\n`]*)\n(?P<code>.*?)^ *```$|^<!-- setup\n(?P<setup>.*?)-->", re.M | re.S
)


class Block(NamedTuple):
    line: int
    language: str
    code: str
    file: str | None  # the name to save it under
    is_run: bool


def blocks(text):
    for found in _BLOCK.finditer(text):
        language, *marks = ("sh" if found["setup"] else found["info"]).split() or [""]
        files = [mark.removeprefix("file=") for mark in marks if mark.startswith("file=")]
        assert len(files) + marks.count("not-run") == len(marks), f"unknown mark in {marks}"
        code = textwrap.dedent(found["setup"] or found["code"])
        line = text.count("\n", 0, found.start()) + 1
        yield Block(line, language, code, next(iter(files), None), "not-run" not in marks)


def anchors(page):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", _BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", _BLOCK.sub("", page.read_text("utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link
