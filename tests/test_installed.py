"""pcgrl from a wheel and from git, as a user outside the checkout has it."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from llvmlite import binding as llvm

from pcgrl.kernels import carried
from tests.conftest import ROOT, run_python
from tests.installing import Installation
from tests.test_packaging import LINKED

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="uses prctl")]

# Loaded as sitecustomize: it says when a window has shown its first frame.
TELL_FIRST_FRAME = """
import os, pygame
flip = pygame.display.flip
pygame.display.flip = lambda: (flip(), os.write(1, b"frame\\n"))
"""
COUNT_COMPILED = """
from pcgrl.kernels import streams
streams.seeded_streams(0, 0, 1)
print(sum(streams.seed_streams.stats.cache_misses.values()))
"""


def _suits_wheels():
    return all(map(llvm.get_host_cpu_features().get, carried.FEATURES))


def repository(folder):
    """A git repository of the files that this checkout would commit."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(listing, cwd=ROOT, capture_output=True, text=True, check=False)
    if listed.returncode:
        pytest.skip("this is not a git checkout")
    for name in filter(None, listed.stdout.split("\0")):
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=no"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@pytest.fixture
def install(tmp_path):
    made = []

    def install(source, extras=()):
        made.append(installed := Installation(tmp_path, source, extras))
        for name in LINKED:
            (installed.work / f"{name}.py").write_text("raise SystemExit('shadowed')")
        return installed

    yield install
    for installed in made:
        installed.protect(False)


def open_and_close(installed, command):
    spy = installed.work.parent / "spy"
    spy.mkdir(exist_ok=True)
    (spy / "sitecustomize.py").write_text(TELL_FIRST_FRAME)
    with installed.start(command, SDL_VIDEODRIVER="dummy", PYTHONPATH=str(spy)) as process:
        assert "frame\n" in iter(process.stdout.readline, ""), process.stderr.read()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]


def test_the_wheel_has_every_file_that_the_commands_need(tmp_path, install):
    source = repository(tmp_path / "source")
    if has_kernels := _suits_wheels():
        signs = ["Platformer1", "wide policy"]
        run_python("-m", "pcgrl.system.wheel", *signs, cwd=source, env={"PYTHONPATH": str(source)})
    run_python("-m", "pip", "wheel", "--no-deps", "-q", "-w", tmp_path, source, cwd=tmp_path)
    shutil.rmtree(source)
    installed = install(next(tmp_path.glob("*.whl")), ["onnx"])
    own = [path.name for path in installed.site.iterdir() if not path.is_symlink()]
    assert [name for name in own if "dist-info" not in name] == ["pcgrl"]
    assert len(list(installed.site.glob("pcgrl/models/shipped/*/weights-*"))) == 7

    # Another seed may need the kernels of search, which this wheel does not carry.
    first = ["pcgrl", "generate", "platformer", "--seed", "0", "--out", "try.png", "--force"]
    assert ("Compiling" in installed.run(first)[1]) != has_kernels
    assert "Compiling" not in installed.run(first)[1]
    draw = ["python", "-c", COUNT_COMPILED]
    assert installed.run(draw)[0] == "0\n"
    on_another_cpu = [installed.run(draw, NUMBA_CPU_NAME="generic")[0] for _ in range(2)]
    assert on_another_cpu == ["1\n", "0\n"]
    installed.run(["pcgrl", "export", "platformer", "--out", "a.onnx"])
    installed.run(["pcgrl", "generate", "a.onnx", "--out", "maps", "--format", "tmx"])
    open_and_close(installed, ["pcgrl", "edit", "platformer"])
    assert len(list(installed.site.glob("pcgrl/exporting/hosts/*"))) == 8
    for starter in ("mine.toml", "mine.py"):
        installed.run(["pcgrl", "new", starter])
    assert not list((installed.site / "pcgrl").rglob("*.nbi")), "the folder was not read-only"


def test_a_git_url_trains_generates_and_checks(tmp_path, install):
    installed = install(f"git+{repository(tmp_path / 'source').as_uri()}")
    shutil.rmtree(tmp_path / "source")
    installed.borrow_kernels()  # the wheel's test compiles its own
    python = ["python", "-m", "pcgrl"]  # which puts the user's own modules first on the path
    installed.run([*python, "train", "maze", "--steps", "1000", "--out", "run"])
    for source in ("run", "maze"):
        said = installed.run([*python, "generate", source, "-n", "2", "--out", f"{source}.txt"])[1]
    assert "by the shipped generator" in said
    assert installed.run([*python, "check", "maze", "run.txt", "maze.txt"])[0].count("playable") > 3
    installed.run([*python, "plot", "run", "--out", "curves.png"])
    for out, extra in (("a.onnx", "onnx"), ("a.wasm", "export")):
        with installed.start([*python, "export", "run", "--out", out]) as process:
            assert f"pcgrl[{extra}]" in process.communicate()[1]
