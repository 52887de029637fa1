"""`python -m pcgrl.system.wheel [SIGN...]` compiles the usual kernels for a wheel to carry."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile

from pcgrl.kernels import carried
from pcgrl.kernels.signatures import resolved
from pcgrl.system import ahead


def main(signs: list[str]) -> None:
    """Fills the package's folder of compiled kernels: with those of a job with `signs`, or all."""
    shutil.rmtree(carried.FOLDER, ignore_errors=True)
    if os.environ.get("NUMBA_CPU_NAME") != carried.CPU:  # Numba reads this once, as it starts
        with tempfile.TemporaryDirectory() as cache:
            settings = {"CPU_NAME": carried.CPU, "CPU_FEATURES": "", "CACHE_DIR": cache}
            variables = {f"NUMBA_{name}": value for name, value in settings.items()}
            subprocess.run(sys.orig_argv, env=os.environ | variables, check=True)
        return
    kernels = ahead.usual(signs or None)
    for share in ahead.compile_all(kernels):
        print(f"\rCompiling {len(kernels)} kernels: {share:.0%}", end="\n" * (share == 1))
    carried.FOLDER.mkdir()
    for kernel, kinds in (resolved(each["call"]) for each in kernels):
        kernel.compile(kinds)  # this shows why, if a worker has failed
        kernel.carried_path(kinds).write_bytes(pickle.dumps(kernel.stored(kinds)))


if __name__ == "__main__":
    main(sys.argv[1:])
