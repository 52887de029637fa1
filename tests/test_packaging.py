import configparser
import shutil

from tests.conftest import ROOT, run_python

LINKED = ("problems", "representations", "viewer")
PROBE = """
import pcgrl
print(len(pcgrl.generate("maze", 2, method="policy", out="a.png")), pcgrl.__file__)
"""


def checkout_without_links(folder):
    """The sources as git writes them where it cannot make links."""
    for name in ("pcgrl", *LINKED):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(*LINKED))
    for name in LINKED:
        (folder / "pcgrl" / name).write_text(f"../{name}")
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    inner = {path.parent.name for path in ROOT.glob("pcgrl/*/__init__.py")} | set(LINKED)
    nested = {
        ".".join(path.parent.relative_to(ROOT / "pcgrl").parts)
        for path in ROOT.glob("pcgrl/*/*/__init__.py")
    }
    expected = {"pcgrl", *(f"pcgrl.{name}" for name in inner | nested)}
    assert set(setup["options"]["packages"].split()) == expected


def test_a_checkout_without_links_works(tmp_path):
    out = run_python("-c", PROBE, cwd=checkout_without_links(tmp_path))
    assert out.startswith(f"2 {tmp_path}")
