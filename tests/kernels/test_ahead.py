import json

import numba
import numpy as np
import pytest

from pcgrl.kernels.signatures import described, resolved
from pcgrl.kernels.streams import choose
from pcgrl.problems.solving.explorer import new_space
from pcgrl.problems.starts.plan import PLAN
from pcgrl.system import ahead
from tests.conftest import run_python
from tests.kernels.listing import recorded

AHEAD = """
import json, sys
from pathlib import Path
from pcgrl.kernels import streams
from pcgrl.system import ahead
ahead.LIST, ahead._LEAST_KERNELS, shares = Path(sys.argv[1]), 1, []
ahead.watch(shares.extend)
ahead.expect(["dice", "unheard of"])
streams.seeded_streams(0, 0, 1)
misses = sum(streams.seed_streams.stats.cache_misses.values())
kinds = ahead.resolved(json.loads(ahead.LIST.read_text())["kernels"][1]["call"])[1]
print(shares, misses, streams.choose.stored(kinds))
"""


def test_types_come_back_as_they_were():
    fixed = np.frombuffer(b"ab", np.uint8)
    values = 1, 2.0, True, None, np.uint64(1), fixed, np.zeros((4, 4), bool)[::2, ::2], (), (1, 2)
    kinds = tuple(map(numba.typeof, (*values, new_space(1, 1, 1), (np.zeros(1, PLAN)[0], 1.0))))
    assert resolved(json.loads(json.dumps(described(choose, kinds)))) == (choose, kinds)


def test_other_processes_compile_what_all_jobs_with_a_sign_need(tmp_path):
    seed = ["pcgrl.kernels.streams:seed_streams", "uint64 1 C", "uint64", "int64"]
    pick = ["pcgrl.kernels.streams:choose", "uint64 1 C", "int64 1 C", "float64 2 C"]
    listed = {
        "jobs": [{"signs": ["dice"], "kernels": each} for each in ([0, 1, 2], [0, 2])],
        "kernels": [{"size": 1, "call": each} for each in (seed, pick, ["pcgrl.gone:kernel"])],
    }
    (path := tmp_path / "usual.json").write_text(json.dumps(listed))
    (tmp_path / "json.py").write_text("raise SystemExit('shadowed')")
    env = {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "2"}
    assert run_python("-P", "-c", AHEAD, path, env=env, cwd=tmp_path) == "[0, 1.0] 0 None\n"


@pytest.mark.slow
def test_the_list_of_usual_kernels_is_fresh():
    """If not, run `make kernels`."""
    for each in ahead.usual():
        resolved(each["call"])
    job = recorded("platformer", "auto")
    expected = [each["call"] for each in ahead.usual(job["signs"])]
    assert [each["call"] for each in job["kernels"] if each["call"] not in expected] == []
