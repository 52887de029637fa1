import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

from pcgrl.kernels import compiler
from pcgrl.kernels.compiler import kernel
from tests.conftest import ROOT, run_python

PROBE = """
from pcgrl.kernels.caller import answer
print(answer(), sum(answer.stats.cache_misses.values()))
"""
CALLER = """
from pcgrl.kernels.callee import helper
from pcgrl.kernels.compiler import kernel
@kernel
def answer(): return helper()
"""
CALLEE = """
from pcgrl.kernels.compiler import kernel
@kernel
def helper(): return {}
"""


@pytest.fixture
def kernels(tmp_path):
    """A copy of the package, with one kernel that calls another in a second file."""
    shutil.copytree(
        ROOT / "pcgrl", tmp_path / "pcgrl", ignore=shutil.ignore_patterns("__pycache__")
    )
    folder = tmp_path / "pcgrl" / "kernels"
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def probe(kernels, **env):
    """The kernel's answer, and how often it was compiled."""
    env = {"NUMBA_CACHE_DIR": ""} | env
    return tuple(map(int, run_python("-B", "-c", PROBE, cwd=kernels.parents[1], env=env).split()))


def test_kernels_compile_once_and_are_never_stale_or_damaged(kernels):
    assert probe(kernels) == (1, 1)
    old_code = {path: path.read_bytes() for path in kernels.glob("__pycache__/*.nbc")}
    assert len(old_code) == 2
    (kernels / "callee.py").write_text(CALLEE.format(2))
    assert probe(kernels) == (2, 1)

    for path, data in old_code.items():  # the new index was written, and the new code was not
        path.write_bytes(data)
    assert probe(kernels) == (2, 1)
    for index in kernels.glob("__pycache__/*.nbi"):
        index.write_bytes(b"")
    assert probe(kernels) == (2, 1)
    assert probe(kernels) == (2, 0)


@pytest.mark.parametrize(
    ("line", "has_others"),
    [
        ("import streams", False),
        ("import streams as s, guards", False),
        ("import (\n    guards,\n    streams,\n)", False),
        ("import guards, no_module", True),
        ("import *", True),
    ],
)
def test_a_kernel_depends_on_the_modules_that_it_takes_from_a_folder(tmp_path, line, has_others):
    (file := tmp_path / "a.py").write_text(f"from pcgrl.kernels {line}\nmatmul = 1\n")
    names = {Path(each).stem for each in compiler._read(str(file))[1]}
    assert ("streams" in names, "matmul" in names) == (True, has_others)


def test_a_stored_helper_serves_a_new_caller(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def helper(cells):
        print(len(cells))
        if not len(cells):
            raise ValueError("no cells")
        return cells[1:].copy()

    helper.__module__ = "pcgrl.kernels.compiler"
    for hits in (0, 1):
        monkeypatch.setitem(globals(), "HELPER", kernel(helper))
        caller = kernel(eval("lambda cells: HELPER(cells)"))  # with no file, it is never stored
        assert caller(np.arange(3)).tolist() == [1, 2]
        assert capsys.readouterr().out == "3\n"
        with pytest.raises(ValueError, match="no cells"):
            caller(np.arange(0))
        stored = globals()["HELPER"]
        assert (stored.signatures, sum(stored._helper.stats.cache_hits.values())) == ([], hits)
        capsys.readouterr()


def test_the_product_for_a_generic_cpu_does_not_depend_on_the_host():
    script = """
import sys
from numba.core import codegen
codegen.get_host_cpu_features = lambda: sys.argv[1]
from pcgrl.kernels.matmul import ROWS_AT_ONCE
print(ROWS_AT_ONCE)
"""
    generic = {"NUMBA_CPU_NAME": "generic"}
    on_hosts = [run_python("-c", script, host, env=generic) for host in ("+avx512f", "+avx2")]
    assert on_hosts[0] == on_hosts[1]


def test_kernels_run_with_no_folder_for_a_cache(kernels):
    (kernels / "__pycache__").touch()
    nowhere = str(kernels / "caller.py")
    assert probe(kernels, HOME=nowhere, XDG_CACHE_HOME=nowhere) == (1, 1)


def test_levels_that_the_policy_makes_do_not_wait_for_the_kernels_of_search():
    script = """
import pcgrl
from pcgrl.generation.improve.trials import run
for method in ("auto", "search"):
    pcgrl.generate("platformer", 3, seed=0, method=method)
    print(len(run.signatures))
"""
    assert run_python("-c", script).split() == ["0", "1"]
