"""`pcgrl explore`, against the plain games' metrics."""

import json
from pathlib import Path

import pytest
from PIL import Image

import pcgrl
from pcgrl.levels.archives import Archive
from tests import plain

ZELDA = ["zelda", "--over", "path_length=16..27", "--over", "enemies=1..4", "--method", "search"]


def test_each_bin_gets_one_good_level_and_the_seed_gives_the_same(cli):
    files = ["--bins", "3x8", "--seed", "1", "--picture", "a.png", "--out"]
    code, out, _ = cli("explore", *ZELDA, *files, "a.jsonl", "--json")
    report, found = json.loads(out), []
    assert (code, report["coverage"], report["qd_score"]) == (0, 1, 12)
    for record in map(json.loads, Path("a.jsonl").read_text().splitlines()):
        metrics = plain.metrics("zelda", record["rows"])
        found.append([(metrics["path_length"] - 16) // 4, metrics["enemies"] - 1])
        assert record["archive"]["bin"] == found[-1]
        assert (metrics["regions"], metrics["nearest_enemy"] >= 4) == (1, True)
    assert found == [[column, row] for column in range(3) for row in range(4)]
    assert Image.open("a.png").width > 3 * 11 * 16
    assert cli("explore", *ZELDA, *files, "b.jsonl")[0] == 2  # the picture is there already
    assert "coverage 100.0%" in cli("explore", *ZELDA, *files, "b.jsonl", "--force")[1]
    assert Path("a.jsonl").read_text() == Path("b.jsonl").read_text()


@pytest.mark.parametrize(("best", "end", "score"), [("enemies", 5, 20), ("-enemies", 2, -8)])
def test_best_takes_each_bin_to_the_end_of_that_metrics_target(best, end, score):
    over = {"path_length": "16..19", "nearest_enemy": "4..5"}
    archive = pcgrl.explore("zelda", over=over, bins=2, best=best, seed=0, method="search")
    assert [plain.metrics("zelda", level.rows)["enemies"] for level in archive] == [end] * 4
    assert archive.qd_score == score


def test_parts_are_equal_and_leave_no_gap():
    game = pcgrl.extend("maze", "m", {pcgrl.Metric("share"): lambda grid: grid.mean()})
    archive = Archive(game, {"path_length": "1..10", "share": "0.1..0.4"}, 3)
    parts = {
        "path_length": ["1..4", "5..7", "8..10"],
        "share": ["0.1..0.2", "0.2..0.3", "0.3..0.4"],
    }
    assert archive.report()["over"] == parts
    tried = [(1, 0.1), (5, 0.2), (10, 0.4), (11, 0.4), (4, 0.41)]
    places = [archive.place_for(dict(zip(parts, each, strict=True))) for each in tried]
    assert places == [(0, 0), (1, 1), (2, 2), None, None]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--over", "to_key=1..5"], "two different metrics"),
        (["--target", "enemies=3"], "--over replaces"),
        (["--bins", "0"], "bins"),
        (["--bins", "4y4"], "--bins takes"),
        (["--best", "fun"], "unknown metric"),
        (["--ramp", "enemies=1..3"], "does not take --ramp"),
    ],
)
def test_a_wrong_request_is_refused(cli, more, message):
    code, _, err = cli("explore", *ZELDA, *more, "--out", "a.jsonl")
    assert (code, message in err, Path("a.jsonl").exists()) == (2, True, False)
