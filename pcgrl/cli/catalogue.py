"""`pcgrl list`."""

from pcgrl.cli.console import print_table
from pcgrl.problems import PROBLEMS, get_problem
from pcgrl.representations import REPRESENTATIONS, get_representation


def list_all() -> None:
    """Show the problems, their goals, and the representations."""
    print("Problems")
    for problem in map(get_problem, PROBLEMS):
        from_start = {metric.name for metric in problem.metrics if metric.from_start}
        goal = (
            f"{name}={wanted}{' (above the start)' * (name in from_start)}"
            for name, wanted in problem.goal(problem.default_size).items()
        )
        print(f"  {problem.name} ({problem.default_size}): {problem.summary}")
        print(f"    tiles  {'  '.join(f'{tile.char} {tile.name}' for tile in problem.tiles)}")
        print(f"    goal   {' '.join(goal)}")
    print("\nRepresentations")
    rows = [[f"  {name}", get_representation(name).summary] for name in REPRESENTATIONS]
    print_table(rows, numbers=False)
    print("\nEvery pairing is a Gymnasium env, such as maze-wide-v0 or binary-narrow-v0.")
