import pytest

import pcgrl
from tests.problems.test_analysis import EXAMPLES, analysis_of, cells, plain_search


@pytest.mark.slow
def test_the_planes_are_those_of_a_plain_search_up_to_the_first_win():
    problem = pcgrl.get_problem(EXAMPLES / "magnets.txt")
    grid = problem.style.own_levels[0]
    planes = analysis_of(problem, problem.write_rows(grid))
    first, move = problem.begin(grid), lambda state, letter: problem.move(grid, state, letter)
    fewest, wins = plain_search(first, move, problem.moves, stops_at_win=True)
    assert cells(planes["win"]) in wins
    before_the_win = {cell for cell, moves in fewest.items() if moves < max(fewest.values())}
    assert before_the_win <= cells(planes["reached"]) <= fewest.keys()
    for x, y in cells(planes["reached"]):
        share = fewest[x, y] / (fewest[x, y] + sum(grid.shape))
        assert planes["distance"][y, x] == pytest.approx(share, abs=0.008)
    won = {name: planes[f"win_without_{name}"].any() for name in problem.switches}
    assert won == {
        k: bool(problem.search(grid, 2000, v).moves) for k, v in problem.switches.items()
    }
    assert not all(won.values())
