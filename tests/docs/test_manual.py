"""The manual is true: its snippets run, its links lead somewhere, and its reference is current."""

import multiprocessing
import re

import pytest

from tests.conftest import ROOT
from tests.docs import reference
from tests.docs.pages import PAGES, blocks, broken_links
from tests.docs.snippets import check_python, follow, run_shell

WITH_SNIPPETS = [page for page in PAGES if any(blocks(page.read_text("utf-8")))]
# Importing these takes longer than most pages do, so each page's process starts with them.
PRELOADED = ["tests.docs.snippets", "pcgrl.api", "pcgrl.training.trainer", "torch._dynamo"]


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_SNIPPETS, ids=lambda page: page.name)
def test_every_snippet_runs(page, tmp_path):
    context, log = multiprocessing.get_context("forkserver"), tmp_path / "log"
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(target=follow, args=(page, log))
    process.start()
    process.join(600)
    process.kill()
    print(log.read_text()[-4000:])
    assert process.exitcode == 0


@pytest.mark.parametrize(
    "block",
    [
        "sh\npcgrl generate maez --out a.txt",
        "sh\npcgrl list maze  # exits 1",
        "sh\ntrue\nfalse\ntrue",
        "sh\nmake nothing",
        'sh\npip install "pcgrl[nothing]"',
        "sh not-run\ntorchrun --standalone -m pcgrl train maze --tiem 1m",
    ],
)
def test_a_wrong_command_is_noticed(block, cli):
    with pytest.raises(Exception, match=r"exit code|exit status|nothing|--tiem"):
        run_shell(*blocks(f"```{block}\n```"))


@pytest.mark.parametrize("code", ["pcgrl.nothing", "pcgrl.generate('maze', nothing=1)"])
def test_wrong_python_is_noticed_where_it_cannot_run(code):
    with pytest.raises((AttributeError, TypeError), match="nothing"):
        check_python(code)


def test_every_link_leads_somewhere():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_every_source_path_exists():
    pattern = r"`((?:pcgrl|problems|representations|viewer|tests|examples)/[\w./]*)`"
    named = {path for page in PAGES for path in re.findall(pattern, page.read_text("utf-8"))}
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/\S+?\.md)", PAGES[0].read_text("utf-8"))
    assert {ROOT / each for each in listed} == set(PAGES[1:])


def test_the_reference_is_current():
    stale = [
        file.name for file, text in reference.pages().items() if file.read_text("utf-8") != text
    ]
    assert not stale, "run `make docs`"
