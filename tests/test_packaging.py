import configparser
import shutil
import subprocess
import sys

import pytest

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
        for folders in ("*/*", "*/*/*")
        for path in ROOT.glob(f"pcgrl/{folders}/__init__.py")
    }
    expected = {"pcgrl", *(f"pcgrl.{name}" for name in inner | nested)}
    assert set(setup["options"]["packages"].split()) == expected


def test_a_checkout_without_links_works(tmp_path):
    out = run_python("-c", PROBE, cwd=checkout_without_links(tmp_path))
    assert out.startswith(f"2 {tmp_path}")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's PyTorch brings CUDA")
@pytest.mark.parametrize("has_gpu", [False, True])
def test_make_takes_the_cpu_build_where_there_is_no_gpu(tmp_path, has_gpu):
    for tool in ("make", "grep", "uname", *["nvidia-smi"] * has_gpu):
        (tmp_path / tool).symlink_to(shutil.which(tool.replace("nvidia-smi", "true")))
    plan = subprocess.check_output(
        ["make", "-n", "setup", f"VENV={tmp_path}/venv"], cwd=ROOT, env={"PATH": str(tmp_path)}
    )
    first_install = next(line for line in plan.decode().splitlines() if " install " in line)
    assert ("+cpu" in first_install) != has_gpu
