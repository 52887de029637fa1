import json
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

import pcgrl
from pcgrl.problems import PROBLEMS
from pcgrl.representations import REPRESENTATIONS
from tests import plain_rules
from tests.conftest import files_under, run_python


def test_train_generate_check_evaluate(cli):
    trained = cli("train", "platformer", "-r", "turtle", "--steps", 200, "--envs", 8,
                  "--set", "eval_episodes=4", "--set", "options.warp=true")  # fmt: skip
    run = trained.out.strip()
    assert (trained.code, Path(run)) == (0, Path("runs/platformer-turtle"))
    assert "steps/s" in trained.err
    assert json.loads(Path(run, "best/model.json").read_text())["options"] == {"warp": True}

    assert cli("generate", run, "-n", 7, "--out", "a.jsonl", "--seed", 2)[:2] == (0, "a.jsonl\n")
    records = [json.loads(line) for line in Path("a.jsonl").read_text().splitlines()]
    assert len(records) == 7
    for record in records:
        assert (record["seed"], record["source"], record["goal_met"]) == (2, run, True)
        assert plain_rules.platform_replay(record["rows"], record["solution"]) >= 3

    checked = cli("check", "platformer", "a.jsonl", "--json")
    lines = [json.loads(line) for line in checked.out.splitlines()]
    assert checked.code == 0
    assert [(line["rows"], line["verdict"]) for line in lines] == [
        (record["rows"], "playable") for record in records
    ]

    report = json.loads(cli("evaluate", run, "--episodes", 10, "--json").out)
    assert (report["episodes"], report["method"], report["budget"]) == (10, "policy", 0.4)
    assert "no edits" in cli("evaluate", run, "--episodes", 10).out


def test_generate_says_when_it_is_search_and_fills_a_folder(cli):
    options = "-n", 3, "--method", "search", "--format", "txt"
    result = cli("generate", "MAZE", "--out", "my levels [é]", *options)
    assert "by search" in result.err
    assert len(list(Path("my levels [é]").iterdir())) == 3
    assert "3 of 3 playable; 3 meet the goal" in cli("check", "maze", "my levels [é]").err


def test_check_exit_codes(cli):
    Path("a.txt").write_text("@kE\n\n@#kE\n")
    result = cli("check", "platformer", "a.txt")
    assert result.code == 1
    assert "a.txt:1: playable in 2 moves, misses the goal: diamonds is 0" in result.out
    assert "a.txt:3: unplayable: the key at 2,0 cannot be reached" in result.out

    Path("b.txt").write_text("@kE\n\n@kE.\n..x.\n\nEk@\n")
    result = cli("check", "platformer", "missing.txt", "b.txt", "--json")
    assert result.code == 2
    assert [json.loads(line)["solution"] for line in result.out.splitlines()] == ["rr", "ll"]
    assert "missing.txt: cannot be read" in result.err
    assert "b.txt:4: unknown tile 'x'" in result.err


def test_users_text_cannot_drive_the_terminal(cli):
    Path("a\x1b[2J.txt").write_text("..\n\n..\x1b..\n")
    result = cli("check", "maze", "a\x1b[2J.txt")
    assert "\\x1b[2J" in result.out
    assert "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian maze", "Did you mean 'train'"),
        ("train mase", "did you mean 'maze'"),
        ("train maze -r wyde", "did you mean 'wide'"),
        ("train maze --tim 1s", "did you mean --time"),
        ("train maze --set ppo.gama=1", "did you mean 'ppo.gamma'"),
        ("train maze --set learning_rate=1", "did you mean 'optimizer.learning_rate'"),
        ("train maze --set ppo.gamma=7", "ppo.gamma: input should be less"),
        ("train maze --set ppo", "NAME=VALUE"),
        ("train maze --set options.warp=1", "no options"),
        ("train maze --time soon", "such as 90s"),
        ("train maze --time 1m --steps 5", "not both"),
        ("train maze --budget 2", "budget must be"),
        ("train maze --size 999x999", "limit is 65,536"),
        ("train maze --size 256x256 --envs 1000", "GiB"),
        ("train maze --device tpu9", "not available"),
        ("train maze --config absent.toml", "cannot read absent.toml"),
        ("train maze --config taken.txt", "not valid TOML"),
        ("train maze --out .", "already exists"),
        ("train maze --out taken.txt/run", "cannot write"),
        ("generate platfromer --out a.txt", "did you mean 'platformer'"),
        ("generate maze", "--out"),
        ("generate maze --out taken.txt", "--force"),
        ("generate maze --out a.jsnol", "did you mean 'jsonl'"),
        ("generate maze --out folder", "--format"),
        ("generate maze --out a.txt --format png", "ends in .txt"),
        ("generate maze --out a.txt -n 0", "at least 1"),
        ("generate maze --out a.png -n 99999", "contact sheet"),
        ("generate maze --out a.txt --seed -1", "seed must be"),
        ("generate maze --out a.txt --size 65537x1", "limit is 65,536"),
        ("generate maze --out a.txt --method polcy", "did you mean 'policy'"),
        ("generate binary --out a.txt --method policy", "no trained generator"),
        ("generate maze --out a.txt --target path_length=long", "40..60"),
        ("evaluate maze --starts generat --levels a.jsonl", "did you mean 'generate'"),
        ("evaluate maze --episodes 0", "episodes must be"),
        ("evaluate .", "holds no model"),
        ("check mase taken.txt", "did you mean 'maze'"),
        ("plot . --out a.png", "not a run folder"),
        ("bench binary-narow-v0", "did you mean 'binary-narrow-v0'"),
        ("bench --peer-python absent", "cannot run absent"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, tmp_path, command, message):
    Path("taken.txt").write_text("my work")
    before = files_under(tmp_path)
    result = cli(*command.split())
    assert (result.code, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert message in result.err
    assert files_under(tmp_path) == before


def test_list_names_everything(cli):
    out = cli("list").out
    assert all(name in out for name in [*PROBLEMS, *REPRESENTATIONS, "path_length=49.."])


def test_plot_draws_several_runs_together(cli, maze_run):
    other = Path(shutil.copytree(maze_run, r"_odd [$\name$]"))
    with (other / "progress.csv").open("a") as file:
        file.write("1,2")  # a run that is still writing
    assert cli("plot", maze_run, other, "--out", "a.png").code == 0
    assert Image.open("a.png").width > 800
    figure = pcgrl.plot(maze_run, other, x="time")
    first, second = figure.axes[0].lines
    assert first.get_xdata().tolist() == second.get_xdata().tolist()
    assert first.get_ydata()[-1] > 0.4
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [
        str(maze_run),
        str(other),
    ]


def test_bench_runs_the_peer_beside_the_engine(cli, tmp_path, monkeypatch):
    arguments = ["bench", "binary-narrow-v0", "maze-wide-v0", "--time", "0.05", "--json"]
    assert "cannot run gym-pcgrl" in cli(*arguments, "--peer-python", sys.executable).err
    Path("gym_pcgrl.py").touch()
    Path("gym.py").write_text(
        "from unittest.mock import MagicMock\ndef make(name): open(name, 'w'); return MagicMock()\n"
    )
    binary, maze = json.loads(cli(*arguments, "--peer-python", sys.executable).out)["results"]
    assert Path("binary-narrow-v0").exists()
    assert binary["speedup"] == binary["steps_per_cpu_second"] / binary["peer_steps_per_cpu_second"]
    assert maze["speedup"] is None


def test_help_imports_nothing_heavy():
    script = """
import sys
from pcgrl.cli import main
main(["--help"])
print(sorted({"numba", "torch", "pandas", "matplotlib", "pydantic", "PIL"} & set(sys.modules)))
"""
    out = run_python("-c", script)
    assert "generate" in out
    assert out.endswith("[]\n")
