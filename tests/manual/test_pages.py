"""The manual as a whole: its links, and its reference."""

import re
from pathlib import Path

import pytest

from tests.manual.reference import PAGE, reference

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each one that stays in the project."""
    targets = re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "code", prose(page)))
    halves = (target.partition("#") for target in targets)
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in halves]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    assert [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ] == []


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:dfs|mapred|tests|protos|\.ci)/[\w./-]*|cluster/[\w/]+\.py)`", prose(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "run `make reference`"
