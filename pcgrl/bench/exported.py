"""`python -m pcgrl.bench.exported N SOURCE...` exports each, and makes N levels under Node."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pcgrl

_SCRIPT = """
import { load } from "./gen.mjs";
const generator = await load(), levels = [], times = [], steps = [];
const now = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1000;
for (let seed = 1e6; seed < 1e6 + 20; seed++) generator.generate(seed); // Node compiles as it runs
for (let seed = 0; seed < Number(process.argv[1]); seed++) {
  const began = now(), job = generator.start(seed);
  let level;
  for (let last = began; !level; last += steps.at(-1)) {
    level = job.work(1);
    steps.push(now() - last);
  }
  times.push(now() - began), levels.push(level.rows);
}
console.log(JSON.stringify({ levels, times, steps, bytes: generator.memoryBytes }));
"""


def measure(source: str, count: int, **options: Any) -> str:
    """Returns a row of figures. Times are of the CPU, in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        size = pcgrl.export(source, Path(folder, "gen.wasm"), **options).stat().st_size
        command = ["node", "--input-type=module", "-e", _SCRIPT, str(count)]
        ran = json.loads(subprocess.check_output(command, cwd=folder))
    pcgrl.generate(source, 20, seed=1, **options)
    began = time.process_time()
    own = pcgrl.generate(source, min(count, 300), seed=0, **options)
    in_python, first = 1000 * (time.process_time() - began) / len(own), own[0]
    grids = (pcgrl.Level.from_rows(first.problem, rows).grid for rows in ran["levels"])
    levels = {pcgrl.Level(first.problem, grid) for grid in grids}
    times, steps = ran["times"], sorted(ran["steps"])
    cells = (
        Path(source).name, size // 1000, sum(level.goal_met for level in levels),
        f"{statistics.median(times):.1f}", f"{statistics.mean(times):.1f}", f"{in_python:.1f}",
        f"{steps[len(steps) * 99 // 100]:.1f}", ran["bytes"] // 10**6,
    )  # fmt: skip
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print("| Source | kB | Good and different | Median | Mean | Python | Step, 99% | MB |")
    for each in sys.argv[2:]:
        print(measure(each, int(sys.argv[1])), flush=True)
