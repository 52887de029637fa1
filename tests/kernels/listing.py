"""Writes the list of usual kernels from real jobs: `python -m tests.kernels.listing`."""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from tests.conftest import EXAMPLES, run_python

_FILES = (
    "crypt.toml", "cliffs.toml", "temple.toml", "vault.toml", "spire.toml", "tomb.toml",
    "relic.toml", "summit.toml", "peak.toml", "tomb.py", "dash.py", "magnets.txt",
)  # fmt: skip


def recorded(source, method):
    """Returns the signs of a job, and the kernels that it calls in a new process."""
    return json.loads(run_python("-m", "tests.kernels.listing", source, method))


def _record(source, method):
    import pcgrl
    from pcgrl.exporting import formats
    from pcgrl.generation import stream
    from pcgrl.kernels import compiler
    from pcgrl.kernels.signatures import described
    from pcgrl.kernels.sources import sources_of

    signs, used, compile_kernel = [], {}, compiler._Kernel.compile
    stream.expect = formats.expect = signs.append
    formats.Linker.link = lambda *_: {"": b""}
    compiler._Kernel.compile = lambda *call: (used.setdefault(call), compile_kernel(*call))[1]
    with tempfile.TemporaryDirectory() as folder:
        if method == "export":
            pcgrl.export(source, f"{folder}/gen.wasm")
        else:
            pcgrl.generate(source, 12, method=method, seed=0, out=f"{folder}/levels.png")
    kernels = [
        {
            "size": 1 + sum(map(len, sources_of(kernel.overloads[kinds].library).values())) // 4000,
            "call": described(kernel, kinds),
        }
        for kernel, kinds in used
        if isinstance(kernel.__reduce__(), str) and kernel.__module__.startswith("pcgrl.")
    ]
    return {"signs": signs[-1], "kernels": kernels}


def _write():
    from pcgrl.models.shipped import shipped_folder
    from pcgrl.problems import PROBLEMS
    from pcgrl.system.ahead import LIST

    sources = [(name, "search") for name in (*PROBLEMS, *(str(EXAMPLES / f) for f in _FILES))]
    sources += [(name, "export") for name, _ in sources]
    sources += [(name, "auto") for name in PROBLEMS if shipped_folder(name)]
    sources += [(str(EXAMPLES / file), "guided") for file in ("tomb.toml", "tomb.py")]
    with ThreadPoolExecutor(2) as threads:
        jobs = list(threads.map(lambda each: recorded(*each), sources))
    sizes = {json.dumps(each["call"]): each["size"] for job in jobs for each in job["kernels"]}
    calls = sorted(sizes, key=lambda call: (-sizes[call], call))
    for job in jobs:
        job["kernels"] = sorted(calls.index(json.dumps(each["call"])) for each in job["kernels"])
    kernels = ",\n".join(f'{{"size": {sizes[call]}, "call": {call}}}' for call in calls)
    listed = ",\n".join(map(json.dumps, jobs))
    LIST.write_text(f'{{"jobs": [\n{listed}\n], "kernels": [\n{kernels}\n]}}\n')


if __name__ == "__main__":
    print(json.dumps(_record(*sys.argv[1:]))) if sys.argv[1:] else _write()
