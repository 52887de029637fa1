"""`--force` lets a finished result replace what it names, and nothing more."""

import re
import shutil
import signal
import time
from pathlib import Path

import pytest

import pcgrl
from pcgrl import InputError, Level, get_problem, read_levels, write_levels
from pcgrl.generation.stream import LevelStream
from pcgrl.levels import LevelOutput, sinks
from pcgrl.models.runs import model_files
from pcgrl.system import claims
from pcgrl.system.claims import Claim, SavedBeside
from pcgrl.viewer.screens.saving import save_recovery
from pcgrl.viewer.screens.workspace import Workspace
from tests.conftest import EXAMPLES, ROOT, files_under

MAZE = get_problem("maze")
OLD = [Level.from_rows(MAZE, ["." * 6] * 5 + ["#" * n + "." * (6 - n)]) for n in range(6)]
QUICK = "--size", "6x6", "--method", "search", "--seed", 0, "--force"
OUTPUTS = [("a.jsonl", None), ("a.ldtk", None), ("a.png", None), ("maps", "tmx")]
MAGNETS = (EXAMPLES / "magnets.txt").read_text()
RULE = "[ > Player | Ingot | Ingot ] -> [ > Player | > Ingot | > Ingot ]\n"


def kept(before):
    return files_under(".").items() >= before.items()


def before_level(number, monkeypatch, action):
    """Calls `action` with the stream, just before that level of a command is written."""
    levels = LevelStream.__iter__

    def interrupted(stream):
        for made, level in enumerate(levels(stream), 1):
            if made == number:
                action(stream)
            yield level

    monkeypatch.setattr(LevelStream, "__iter__", interrupted)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, None])
@pytest.mark.parametrize(("name", "format"), [OUTPUTS[0], OUTPUTS[-1]])
def test_a_result_that_falls_short_goes_beside(cli, monkeypatch, name, format, number):
    def stop(stream):
        signal.raise_signal(number) if number else stream.interrupt()

    write_levels(OLD, name, format)
    before, place = files_under("."), Path(name).with_stem(Path(name).stem + "-new")
    before_level(2, monkeypatch, stop)
    monkeypatch.setattr(LevelStream, "_fill", stopping(LevelStream._fill))
    result = cli(
        "generate", "maze", "-n", 99, "--out", name, *["--format", "tmx"] * bool(format), *QUICK
    )
    assert (result.code, result.out) == (1, f"{place}\n")
    assert f"saved as {place}" in result.err
    assert kept(before)
    assert len(read_levels(MAZE, place)) == 2


def stopping(fill):
    """The levels that are good already would still come after an interrupt."""

    def until_interrupted(stream):
        for level in fill(stream):
            yield level
            if stream.interrupted:
                return

    return until_interrupted


@pytest.mark.parametrize(("name", "format"), OUTPUTS)
def test_an_interrupted_result_goes_beside_though_it_is_whole(cli, monkeypatch, name, format):
    write_levels(OLD, name, format)
    before, folder = files_under("."), ["--format", "tmx"] * bool(format)
    before_level(2, monkeypatch, lambda _: signal.raise_signal(signal.SIGINT))
    result = cli("generate", "maze", "-n", 2, "--out", name, *folder, *QUICK)
    assert (result.code, "-new" in result.out, "interrupted" in result.err) == (1, True, True)
    assert kept(before)


def test_so_it_does_in_python(cli, monkeypatch):
    write_levels(OLD, "a.txt")
    before_level(2, monkeypatch, LevelStream.interrupt)
    monkeypatch.setattr(LevelStream, "_fill", stopping(LevelStream._fill))
    with pytest.warns(UserWarning, match="saved as a-new.txt|made 2 of 9"):
        made = pcgrl.generate("maze", 9, out="a.txt", force=True, size="6x6", method="search")
    with pytest.warns(SavedBeside, match="a-new-2.txt"):
        write_levels(made, "a.txt", force=True)
    assert read_levels(MAZE, made.path) == read_levels(MAZE, "a-new-2.txt") == made
    assert read_levels(MAZE, "a.txt") == OLD


@pytest.mark.filterwarnings("ignore:kept", "ignore:saved as")
@pytest.mark.parametrize(("name", "format"), OUTPUTS)
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt, SystemExit])
def test_an_error_or_a_signal_replaces_nothing(cli, name, format, error):
    def failing():
        yield OLD[3]
        if error is SystemExit:
            signal.raise_signal(signal.SIGTERM)
        raise error

    write_levels(OLD[:2], name, format)
    before = files_under(".")
    with pytest.raises(InputError, match="already exists"):
        write_levels(OLD, name, format)
    write_levels([], name, format, force=True)
    assert files_under(".") == before
    with pytest.raises(error):
        write_levels(failing(), name, format, force=True)
    (place,) = Path().glob("*-new*")
    assert kept(before)
    assert name == "a.png" or read_levels(MAZE, place) == [OLD[3]]


@pytest.mark.parametrize(("name", "format"), OUTPUTS)
def test_work_in_progress_is_on_disk_and_leaves_no_trace(cli, monkeypatch, name, format):
    monkeypatch.setattr(sinks, "_SECONDS_BEFORE_A_SPARE", 0)
    monkeypatch.setattr(sinks, "_SHARE_FOR_COPIES", float("inf"))
    for levels in (OLD[:2], OLD[2:4]):
        before = files_under(".")
        with LevelOutput(name, format, force=True) as output:
            for count, level in enumerate(levels, 1):
                output.add(level)
                (place,) = Path().glob("[!.]*-new*") if before else [Path(name)]
                assert kept(before)  # as a kill would leave things
                assert name == "a.png" or read_levels(MAZE, place) == levels[:count]
        assert name == "a.png" or read_levels(MAZE, name) == levels
    assert files_under(".").keys() == before.keys()


@pytest.mark.parametrize("existed", [False, True])
@pytest.mark.parametrize("number", [1, 3])
def test_a_file_that_is_saved_meanwhile_stays(cli, monkeypatch, existed, number):
    write_levels(OLD * existed, path := Path("a.txt"))
    before_level(number, monkeypatch, lambda _: path.write_text("mine"))
    result = cli("generate", "maze", "-n", 3, "--out", path, *QUICK)
    assert (result.code, result.out, path.read_text()) == (1, "a-new.txt\n", "mine")
    assert len(read_levels(MAZE, "a-new.txt")) == 3


def test_so_does_a_map_in_a_folder(cli, monkeypatch):
    write_levels(OLD, "maps", "txt")
    before_level(2, monkeypatch, lambda _: Path("maps/level-0001.txt").write_text(str(OLD[1])))
    assert cli("generate", "maze", "-n", 3, "--out", "maps", "--format", "txt", *QUICK).code == 1
    assert read_levels(MAZE, "maps") == [OLD[1], *OLD[1:]]
    assert len(read_levels(MAZE, "maps-new")) == 3


def test_so_does_one_that_is_saved_while_the_command_starts(cli):
    token = claims.command_began.set(time.time() - 5)
    try:
        Path("a.toml").write_text("mine")
        assert cli("new", "a.toml", "--force").out == "a-new.toml\n"
    finally:
        claims.command_began.reset(token)
    assert Path("a.toml").read_text() == "mine"


@pytest.mark.parametrize(("name", "format"), [("a.npy", None), *OUTPUTS[:2], OUTPUTS[-1]])
def test_levels_outlive_the_removal_of_their_folder(cli, monkeypatch, name, format):
    monkeypatch.setattr(sinks, "_SECONDS_BEFORE_A_SPARE", float("inf"))
    write_levels(OLD[:1], path := Path("out", name), format)
    with LevelOutput(path, format, force=True) as output:
        output.add(OLD[1])
        shutil.rmtree("out")
        output.add(OLD[2])
    assert read_levels(MAZE, path) == OLD[1:3]


def test_a_file_that_was_only_touched_is_replaced(tmp_path):
    (path := tmp_path / "a").write_text("old")
    claim = Claim(path, force=True)
    path.write_text("old")
    assert (claim.write(b"new"), path.read_text()) == (path, "new")


def test_other_maps_in_a_folder_stay(cli):
    write_levels(OLD, "maps", "tmx")
    result = cli("generate", "maze", "-n", 2, "--out", "maps", "--format", "tmx", *QUICK)
    assert (result.code, "level-0003.tmx to level-0006.tmx" in result.err) == (0, True)
    assert [level in OLD for level in read_levels(MAZE, "maps")] == [False] * 2 + [True] * 4


@pytest.mark.parametrize("flag", ["--from", "--template", "--apart-from"])
def test_a_folder_that_holds_an_input_is_added_to(cli, flag):
    write_levels(OLD, "maps", "tmx")
    before = files_under(".")
    options = flag, "maps/level-0001.tmx", "--format", "tmx", "--out", "maps"
    result = cli("generate", "maze", *options, *QUICK)
    assert (result.code, "added as level-0007.tmx\n" in result.err) == (0, True)
    assert kept(before)
    assert len(read_levels(MAZE, "maps")) == 7


@pytest.mark.parametrize(
    "command",
    [
        "generate maze --apart-from pack.txt --out ./pack.txt",
        "generate maze --like pack.txt --out link.txt",
        "generate maze --keep keep.txt --out keep.txt",
        "generate maze --from titled.txt --out titled.txt",
        "generate maze --tileset maze-tiles.png --out maze-tiles.png",
        "generate maze --template a.tmx --out maze-tiles.png",
        "evaluate maze --like pack.txt --levels pack.txt",
        "convert maze titled.txt pack.txt --out titled.txt",
        "convert maze a.tmx --layered --out a.tmx",
        "convert maze a.tmx --out maze-tiles.png",
        "convert maze world/a.ldtk --out world/maze-tiles.png",
    ],
)
def test_an_input_is_not_replaced_by_less_than_it_holds(cli, command):
    for name, levels in {"pack.txt": OLD, "a.tmx": OLD[0], "world/a.ldtk": OLD[0]}.items():
        write_levels(levels, name)
    Path("titled.txt").write_text(f"; My best\n{OLD[0]}\n")
    Path("keep.txt").write_text("~~~~~~\n" * 5 + "#~~~~~\n")
    Path("link.txt").symlink_to("pack.txt")
    before = files_under(".")
    result = cli(*command.split(), "--force")
    assert (result.code, "is also an input" in result.err) == (2, True)
    assert files_under(".") == before


def test_an_input_that_the_result_holds_is_replaced(cli):
    write_levels(OLD[:2], "a.txt")
    write_levels(OLD[2:], "b.jsonl")
    assert cli("convert", "maze", "a.txt", "b.jsonl", "--out", "a.txt", "--force").code == 0
    assert read_levels(MAZE, "a.txt") == OLD


def test_a_merge_into_a_project_does_not_double_its_levels(cli):
    write_levels(OLD[:2], "a.ldtk")
    write_levels(OLD[2:], "b.txt")
    options = "--template", "a.ldtk", "--out", "a.ldtk", "--force"
    assert "has these levels already" in cli("convert", "maze", "a.ldtk", *options).err
    assert cli("convert", "maze", "a.ldtk", "b.txt", *options).code == 0
    assert read_levels(MAZE, "a.ldtk") == OLD


@pytest.mark.parametrize(
    ("name", "format", "left"),
    [
        ("a[1].txt", None, ".a[1].txt.lock .a[1].txt.7.partial .a[1]-new-2.txt.lock"),
        ("a.txt", None, ".a-new.txt.lock ..a-new.txt.7.partial.7.partial"),
        ("maps", "txt", "maps/.folder.lock maps/.level-0003.txt.7.partial maps-new/.folder.lock"),
    ],
)
def test_the_next_writer_removes_what_a_kill_left(cli, name, format, left):
    for path in map(Path, left.split()):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    write_levels(OLD, name, format)
    assert (read_levels(MAZE, name), list(Path().rglob(".*"))) == (OLD, [])


def test_a_new_run_leaves_other_weights_and_keeps_both_checkpoints_whole(cli):
    def fill(folder, digit, *others):
        for part in ("best", "checkpoints/step-1"):
            (folder / part).mkdir(parents=True)
            for name in ("model.json", f"weights-{digit * 12}.safetensors", *others):
                (folder / part / name).write_text(digit)

    fill(Path("run"), "0", "weights-mine.safetensors")
    with Claim("run", force=True, files=model_files) as claim:
        fill(claim.workplace(), "1")
        claim.adopt(finished=True)
    held = {
        folder.as_posix(): "".join(path.read_text() for path in sorted(folder.iterdir()))
        for folder in {path.parent for path in Path().rglob("model.json")}
    }
    assert held == {
        "run/best": "110", "run/checkpoints/step-1": "000", "run-new/checkpoints/step-1": "11",
    }  # fmt: skip


def test_unsaved_work_is_rescued_from_a_folder_that_cannot_be_written(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    Path("gone").touch()
    assert save_recovery(OLD, Path("gone/a")) == tmp_path / "a-recovered-1.jsonl"
    assert read_levels(MAZE, tmp_path / "a-recovered-1.jsonl") == OLD


@pytest.fixture(scope="module")
def puzzle():
    return read_levels(EXAMPLES / "magnets.txt", EXAMPLES / "magnets.txt")[0]


def test_another_source_of_the_same_game_is_added_to(tmp_path, puzzle):
    text = MAGNETS.replace("Magnet Yard", "Yard II").replace(" -> ", "  ->  ")
    text = (text + "\nmessage my own\n\n######\n#PI.O#\n######\n").replace("\n", "\r\n")
    (path := tmp_path / "two.txt").write_bytes(text.encode())
    write_levels(puzzle, path, force=True)
    assert path.read_bytes().decode() == text + "\r\n".join(["", *puzzle.rows, ""])


@pytest.mark.parametrize(
    ("pattern", "new", "cause"),
    [
        (r"(?m)^(?=\[)", RULE, "rules differ"),
        (r"(?mi)^all ", "some ", "win conditions differ"),
        (r"(?m)^(?=author|\n)", "require_player_movement\n", "prelude options differ"),
        (r"(?m)^(?=\[)", "[ nonsense\n", "line"),
    ],
)
def test_a_source_with_other_rules_is_refused(tmp_path, puzzle, pattern, new, cause):
    (path := tmp_path / "two.txt").write_text(text := re.sub(pattern, new, MAGNETS, count=1))
    with pytest.raises(InputError, match=f"another PuzzleScript game.*{cause}"):
        write_levels(puzzle, path, force=True)
    for level, format in ((puzzle, "txt"), (OLD[0], "txt"), (OLD[0], None)):
        with pytest.raises(InputError, match="PuzzleScript"):
            write_levels(level, path, format, force=True)
    with pytest.raises(InputError, match="PuzzleScript source"):
        Workspace.load(puzzle.problem, EXAMPLES / "magnets.txt").save(path)
    assert path.read_text() == text


def test_another_game_is_told_that_the_file_is_a_source(cli):
    Path("m.txt").write_text(MAGNETS)
    assert "would erase its game" in cli("generate", "maze", "--out", "m.txt", *QUICK).err


def test_the_editor_saves_again_into_the_levels_that_it_added(tmp_path, puzzle):
    (path := tmp_path / "game.txt").write_text(MAGNETS)
    workspace = Workspace.new(puzzle)
    workspace.save(path)
    workspace.draft.replace(puzzle.grid[:, ::-1].copy())
    workspace.save(path)
    assert path.read_text() == "\n".join([MAGNETS, *(row[::-1] for row in puzzle.rows), ""])


def test_a_source_that_gets_other_rules_meanwhile_stays(tmp_path, puzzle):
    (path := tmp_path / "game.txt").write_text(MAGNETS)
    output = LevelOutput(path, force=True)
    output.expect(puzzle.problem, 1, puzzle.size)
    path.write_text(text := re.sub(r"(?m)^(?=\[)", RULE, MAGNETS, count=1))
    with pytest.warns(SavedBeside, match="changed on disk"):
        assert output.write([puzzle]).read_text() == "\n".join([MAGNETS, *puzzle.rows, ""])
    assert path.read_text() == text


# Who may touch the disk without a `Claim`, and why.
WRITERS = {
    "pcgrl/system/claims.py": "the rule itself",
    "pcgrl/system/storage.py": "its tools",
    "pcgrl/levels/sinks.py": "hidden files in a claimed place",
    "pcgrl/levels/ldtk/saving.py": "the level files of a claimed project",
    "pcgrl/models/runs.py": "inside a run's folder, which the trainer claims",
    "pcgrl/models/model_files.py": "so too",
    "pcgrl/training/sb3/logs.py": "so too",
    "pcgrl/wrappers/episode_log.py": "so too; on its own it refuses a file that exists",
    "pcgrl/bench/learning.py": "a result that is new, in a run's folder",
    "pcgrl/sweeps/running.py": "a sweep's own records",
    "pcgrl/sweeps/rows.py": "so too",
    "pcgrl/training/sb3/policy.py": "Stable-Baselines3's `save`, which replaces by contract",
    "pcgrl/training/shipping.py": "the package's own models",
    "pcgrl/training/guiding/__main__.py": "so too",
    "pcgrl/system/wheel.py": "the package's own compiled kernels",
    "pcgrl/exporting/formats.py": "inside a claimed folder",
    "pcgrl/exporting/linking.py": "temporary files",
    "pcgrl/exporting/retargeting.py": "a cache",
    "pcgrl/envs/rendering.py": "a lock among temporary files",
    "viewer/screens/tuning.py": "temporary files, and a folder that must be new",
}
WRITES = re.compile(
    r"\b(write_(text|bytes|atomically|json|file)|put_in_place|append_whole|unlink|rmtree|rmdir"
    r"|rename|copyfile|copytree|(os|shutil)\.(replace|remove|truncate|copy2?|move)|np\.save)\("
    r"""|open\([^)]*"([wxa]b?|rb?\+b?)"|\.(savefig|savez\w*|to_csv)\(\s*(path|out)\b"""
)


def test_every_other_writer_goes_through_a_claim():
    folders = ("pcgrl", "problems", "representations", "viewer")
    paths = {path.resolve() for name in folders for path in (ROOT / name).rglob("*.py")}
    writers = (path for path in paths if WRITES.search(path.read_text("utf-8")))
    found = {path.relative_to(ROOT.resolve()).as_posix() for path in writers}
    assert found == WRITERS.keys()
