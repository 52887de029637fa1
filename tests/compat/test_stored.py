"""Files of every format version still open. A set of fixtures is never changed once it is made."""

import json
import re
import shutil
from pathlib import Path

import pytest

import pcgrl
from pcgrl.evaluation.plots import read_episodes
from pcgrl.training import load_model
from tests.conftest import ROOT
from tests.stored import levels_in, logits_of, logs_of

EXPECTED = {
    path.parent: json.loads(path.read_text())
    for path in sorted(ROOT.glob("tests/fixtures/v*/expected.json"))
}
FIRST = ROOT / "tests/fixtures/v1"


def each(kind):
    return [
        pytest.param(folder / kind / name, content, id=f"{folder.name}-{name}")
        for folder, expected in EXPECTED.items()
        for name, content in expected[kind].items()
    ]


def test_the_formats_of_today_have_a_set():
    sources = [path.read_text() for path in ROOT.glob("pcgrl/**/*.py")]
    sources.append((ROOT / "problems/custom/schema.py").read_text())
    versions = re.findall(r"FORMAT_VERSION = (\d+)", "".join(sources))
    assert ROOT / f"tests/fixtures/v{max(map(int, versions))}" in EXPECTED


@pytest.mark.parametrize(("path", "expected"), each("levels"))
def test_levels_and_their_games_open_whole(path, expected):
    for found, wanted in zip(levels_in(path), expected, strict=True):
        found["metrics"] = {name: found["metrics"][name] for name in wanted["metrics"]}
        assert found == wanted


@pytest.mark.parametrize(("path", "expected"), each("models"))
def test_a_model_acts_as_it_did(path, expected):
    assert logits_of(path, expected["start"]) == pytest.approx(expected["logits"], abs=1e-3)


@pytest.mark.parametrize("folder", EXPECTED, ids=lambda folder: folder.name)
def test_a_run_is_read_plotted_and_resumed(cli, folder):
    run, expected = shutil.copytree(folder / "run", Path("run")), EXPECTED[folder]["run"]
    assert logs_of(run) == expected
    before = read_episodes(run)
    assert cli("plot", run, "--out", "curves.png").code == 0
    assert cli("train", "zelda", "--resume", "--out", run, "--steps", 512).code == 0
    steps = logs_of(run)["steps"]
    assert (steps[: len(expected["steps"])], steps[-1]) == (expected["steps"], 512)
    assert len(before.merge(read_episodes(run))) == len(before)


def test_a_run_resumes_after_its_game_has_gained_metrics(tmp_path):
    run = shutil.copytree(FIRST / "run-rules1", tmp_path / "run")
    before = read_episodes(run)
    for steps in (512, 768):
        assert pcgrl.train("zelda", resume=True, out=run, steps=steps).steps == steps
    after = read_episodes(run)
    assert list(after) == list(before)
    assert len(after) > len(before) == len(before.merge(after))
    assert set(after["success"]) <= {0, 1}
    assert load_model(run / "latest").config.unseen == ["to_key", "to_door"]


@pytest.mark.parametrize("folder", EXPECTED, ids=lambda folder: folder.name)
def test_a_finished_sweep_is_not_run_again(tmp_path, folder):
    out, said = shutil.copytree(folder / "sweep", tmp_path / "sweep"), []
    assert len(pcgrl.sweep(folder / "sweep.toml", out=out, on_message=said.append)) == 1
    assert not said


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("run/config.json", "train zelda --resume --out run --steps 512"),
        ("run/config.json", "train zelda --config run/config.json --out new"),
        ("run/config.json", "plot run --out a.png"),
        ("run/latest/model.json", "train zelda --resume --out run --steps 512"),
        ("run/best/model.json", "generate run --out a.txt"),
        ("models/zelda.onnx", "generate models/zelda.onnx --out a.txt"),
        ("levels/zelda.jsonl", "check zelda levels/zelda.jsonl"),
        ("levels/zelda.tmx", "check zelda levels/zelda.tmx"),
        ("levels/zelda.tmj", "check zelda levels/zelda.tmj"),
        ("levels/sokoban.xsb", "check sokoban levels/sokoban.xsb"),
        ("crypt.toml", "generate crypt.toml --out a.txt"),
        ("sweep.toml", "sweep sweep.toml --out sweep"),
        ("sweep/results/*.json", "sweep sweep.toml --out sweep"),
    ],
)
def test_a_file_from_a_newer_version_is_refused_by_name(cli, pattern, command):
    shutil.copytree(FIRST, ".", dirs_exist_ok=True)
    (path,) = Path().glob(pattern)
    newer = re.sub(rb"(format_version\D+|\(pcgrl )1", rb"\g<1>9", path.read_bytes())
    path.write_bytes(newer)
    result = cli(*command.split())
    assert result.code == 2
    assert re.search(rf"{path.name}.* format version 9, from a newer pcgrl", result.err)
    assert path.read_bytes() == newer
