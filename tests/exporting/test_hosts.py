"""What `pcgrl export` writes, where games run it."""

import json
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import pcgrl
from pcgrl.core import Level
from pcgrl.problems import get_problem
from tests.conftest import EXAMPLES, ROOT, files_under
from tests.exporting import hosts
from tests.exporting.hosts import under_node

pytestmark = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it links as Linux does")
LEVEL = "document.getElementById('level')?.dataset"
STATUS = "document.getElementById('status')?.textContent"
KEYS = {"u": "ArrowUp", "d": "ArrowDown", "l": "ArrowLeft", "r": "ArrowRight"}


@pytest.fixture(scope="module")
def zelda(tmp_path_factory):
    return pcgrl.export("zelda", tmp_path_factory.mktemp("wasm") / "a gen#1.wasm", method="policy")


@pytest.fixture(scope="module")
def double_jump_page(tmp_path_factory):
    tiles = {"air": {"char": "."}, "rock": {"char": "#", "blocks": True}}
    tiles |= {"hero": {"char": "@", "count": 1}, "flag": {"char": "F", "count": 1}}
    game = pcgrl.define(
        name="hops", size="12x6", movement="platformer", tiles=tiles,
        physics={"jump_height": 2, "jump_gap": 3, "air_jumps": 1},
        metrics={"route": {"kind": "route", "through": ["hero", "flag"]}},
    )  # fmt: skip
    folder = tmp_path_factory.mktemp("hops")
    (folder / "keep.txt").write_text("......~~~~~~\n" * 4 + "@.....~~~~~~\n######~~~~~~\n")
    site = pcgrl.export(game, folder / "site", format="web", keep=folder / "keep.txt")
    return site / "index.html"


@pytest.fixture
def browser(tmp_path):
    opened = hosts.Browser(tmp_path)
    yield opened
    opened.close()


def assert_good(problem, made, targets=None):
    for each in made:
        level = Level.from_rows(problem, each["rows"])
        level = Level(problem, level.grid, problem.parse_targets(targets))
        assert level.goal_met, (each, level.faults)
        assert each["metrics"] == level.metrics
        assert problem.replay(level.grid, each["solution"])[-1].outcome == "won"
    assert len({tuple(each["rows"]) for each in made}) == len(made)


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("spire.toml", {"leaps": "12.."}),
        ("tomb.py", {"moves": "45..60"}),
        ("magnets.txt", {"solution_length": "14.."}),
    ],
)
def test_each_kind_of_game_makes_and_judges_levels_as_python_does(tmp_path, name, targets):
    problem, wasm = get_problem(EXAMPLES / name), pcgrl.export(EXAMPLES / name, tmp_path / "g.wasm")
    assert str(ROOT).encode() not in wasm.read_bytes()
    assert_good(problem, made := under_node(wasm, "return times(8, (s) => generator.generate(s))"))
    asked = f"return times(3, (seed) => generator.generate(seed, {json.dumps(targets)}))"
    assert_good(problem, under_node(wasm, asked), targets)
    chance, spoilt = np.random.default_rng(0), []
    for each in made * 3:
        grid = Level.from_rows(problem, each["rows"]).grid.copy()
        grid.flat[chance.integers(grid.size, size=8)] = chance.choice(grid.ravel(), 8)
        spoilt.append(Level(problem, grid[: len(grid) - chance.integers(2)]))
    rows = json.dumps([level.rows for level in spoilt])
    check = "failure(() => generator.check(rows)) ?? generator.check(rows)"
    checks = under_node(wasm, f"return {rows}.map((rows) => {check})")
    found = [c if isinstance(c, str) else (c["verdict"], c["metrics"]) for c in checks]
    assert found == list(map(judged, spoilt))


def judged(level):
    try:
        return level.verdict.status, level.metrics
    except IndexError:  # tomb.py counts on its border
        return "rules_failed"


def test_a_level_depends_only_on_its_seed_and_its_targets(zelda):
    whole, sliced, asked, grown = under_node(
        zelda,
        """
        const whole = times(20, (seed) => generator.generate(seed)), other = await load();
        const asked = times(5, (s) => other.generate(s, { enemies: 4, path_length: [24, null] }));
        const sliced = times(20, (index) => {
            const job = other.start(BigInt(19 - index));
            for (let level; ; other.check(whole[0].rows)) if ((level = job.work(1))) return level;
        });
        const before = generator.memoryBytes;
        times(500, (seed) => generator.generate(seed));
        return [whole, sliced.reverse(), asked, generator.memoryBytes - before];
        """,
    )
    assert_good(get_problem("zelda"), whole)
    assert_good(get_problem("zelda"), asked, {"enemies": 4, "path_length": "24.."})
    assert (sliced, grown) == (whole, 0)
    assert zelda.stat().st_size < 500_000


def test_bad_input_is_an_error_and_spoils_nothing(zelda):
    cases = {
        "bad_seed": ["generate(-1)", "generate(0.5)", "generate('7')", "generate(2n ** 64n)"],
        "bad_metric": ["generate(1, {none: 1})", "generate(1, {constructor: 1})"],
        "bad_target": [
            *(f"generate(1, {{enemies: {each}}})" for each in ("NaN", 2.5, "'5..2'", "''", 1e300)),
            "generate(1, 'hard')",
        ],
        "bad_count": ["start(1).work(-1)", "check(['@kD'], {cap: NaN})"],
        "bad_size": [
            "check()", "check([])", "check(['@k', 'D'])", "check([1])", "check(Array(3))",
            "check('.'.repeat(1e6))", "play(Array(200).fill('.'.repeat(100)))",
        ],
        "bad_tile": ["check(['@?'])", "check(['@\\0'])", "play(['\\ud83d'])"],
        "bad_move": ["play(['@kD']).move('x')", "play(['@kD']).move()"],
        "no_start": ["play(['kD'])"],
        "gave_up": ["generate(1, {path_length: 90}, {mostSteps: 50})"],
    }  # fmt: skip
    calls = ", ".join(f"failure(() => generator.{c})" for each in cases.values() for c in each)
    first, codes, again, verdicts = under_node(
        zelda,
        f"""return [generator.generate(1), [{calls}], generator.generate(1),
            ["\\ufeff@KD \\r\\n\\r\\n", ["@#kD"], ["#"]]
                .map((rows) => generator.check(rows).verdict)]""",
    )
    assert codes == [code for code, each in cases.items() for _ in each]
    assert (again, verdicts) == (first, ["playable", "unplayable", "unplayable"])


def test_plays_take_turns_and_hints_lead_to_a_win(zelda):
    assert under_node(
        zelda,
        """
        const one = generator.play(["k@.D"]), other = generator.play(["D.", "@k"]), seen = [];
        one.move("u"), one.move("r"), seen.push(other.hint(), one.moves, one.x);
        while (one.outcome === "playing") one.move(one.hint()), other.hint();
        seen.push(one.moves, one.hint(), failure(() => one.move("l")));
        one.undo(2);
        const named = (x) => one.shown(x, 0).map((look) => generator.about.looks[look]);
        return [...seen, one.outcome, named(0).includes("key"), named(1).at(-1)];
        """,
    ) == ["r", "r", 2, "rllrrr", None, "has_ended", "playing", False, "player"]


@on_linux
@pytest.mark.parametrize("host", [hosts.from_c, hosts.from_c_sharp])
def test_a_native_library_gives_the_same_levels(zelda, tmp_path, host):
    folder = pcgrl.export("zelda", tmp_path / "out", format="c", method="policy")
    made = under_node(
        zelda, "return times(40, (s) => generator.generate(s, {path_length: '20..'}))"
    )
    lines = [line for each in made for line in (*each["rows"], each["solution"])]
    assert host(folder, "zelda", tmp_path, 40, "path_length", 20).split() == lines


def test_a_library_is_built_for_windows(tmp_path):
    """It is the platform that differs most. To build all five would take minutes."""
    folder = pcgrl.export("maze", tmp_path, format="c", platforms="windows", method="search")
    starts = {path.name: path.read_bytes()[:2] for path in folder.glob("windows/*")}
    assert starts == {"maze_levels.dll": b"MZ", "maze_levels.lib": b"!<"}


def test_the_module_runs_in_a_browser(zelda, browser):
    handler = partial(SimpleHTTPRequestHandler, directory=zelda.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser.open(f"http://127.0.0.1:{server.server_port}/")
        loaded = "import('./a%20gen%231.mjs').then((module) => module.load())"
        level = browser.wait_for(f"{loaded}.then((generator) => generator.generate(7))")
        server.shutdown()
    assert level == under_node(zelda, "return generator.generate(7)")


def test_the_page_makes_plays_and_shares_a_level(zelda, tmp_path, browser):
    page = pcgrl.export("zelda", tmp_path / "site", format="web", method="policy") / "index.html"
    level = under_node(zelda, "return generator.generate(7, {enemies: 3})")
    browser.send("Emulation.setTouchEmulationEnabled", enabled=True)
    browser.open(page.as_uri())
    first = browser.wait_for(f"{LEVEL}?.rows")
    browser.value("seed.value = 7, document.querySelector('[aria-label=enemies]').value = 3")
    browser.tap("#make")
    browser.wait_for(f"{LEVEL}.rows != {json.dumps(first)}")
    browser.tap("#share")
    browser.open(browser.wait_for("!link.hidden && link.value"))
    assert browser.wait_for(f"{LEVEL}?.rows").split() == level["rows"]

    for letter in level["solution"][:-2]:
        browser.press(KEYS[letter])
    browser.press("z")
    assert browser.value(f"{LEVEL}.moves") == level["solution"][:-3]
    for _ in range(3):
        browser.tap("#hint")
        browser.wait_for(f"{STATUS}.startsWith('Hint')")
        browser.tap(".hinted")
    assert browser.wait_for(f"{LEVEL}.outcome == 'won' && {STATUS}").startswith("Won in")
    browser.open(f"{page.as_uri()}#seed=7&target.enemies=<b>")
    assert "needs a range" in browser.wait_for(STATUS)
    assert not browser.seen("Runtime.exceptionThrown")
    asked = {each["request"]["url"][:5] for each in browser.seen("Network.requestWillBeSent")}
    assert asked <= {"file:", "data:"}


@pytest.mark.parametrize("keys", [[" ", "ArrowRight"], ["k"]])
def test_a_jump_key_that_is_held_spends_no_air_jump(double_jump_page, browser, keys):
    browser.open(f"{double_jump_page.as_uri()}#seed=0")
    browser.wait_for(f"{LEVEL}?.rows")
    pressing = "level.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    browser.value(f"{json.dumps(keys)}.forEach((key) => {pressing})")
    assert browser.wait_for(f"{LEVEL}.moves.length > 2 && {LEVEL}.moves")[:3] == "frr"


def test_a_games_names_stay_text(tmp_path, browser):
    name = "</title></script><img src=x onerror='window.ran=1'>{{DATA}} */ \"\\"
    game = get_problem("zelda")
    game = game.changed(name=name, moves={**game.moves, "u": name})
    page = pcgrl.export(game, tmp_path / "site", format="web", method="search") / "index.html"
    browser.open(page.as_uri())
    browser.wait_for(f"{LEVEL}?.rows")
    shown = "[document.title, document.querySelector('h1').textContent, document.images.length]"
    assert browser.value(shown) == [name, name, 0]
    assert name in browser.value("document.getElementById('moves').textContent")


def test_an_export_replaces_only_its_own_files(tmp_path, cli):
    command = ["export", "zelda", "--method", "policy", "--out"]
    (tmp_path / "gen.mjs").write_text("mine")
    assert "gen.mjs already exists" in cli(*command, "gen.wasm").err
    assert cli(*command, "gen.wasm", "--force")[:2] == (0, "gen.wasm\n")
    first = files_under(tmp_path)
    assert sorted(path.name for path in first) == ["gen.d.mts", "gen.mjs", "gen.wasm"]
    assert (cli(*command, "gen.wasm", "--force").code, files_under(tmp_path)) == (0, first)
    (tmp_path / "lib/windows").mkdir(parents=True)
    own = ["lib/my_levels.h", "lib/MazeLevels.cs", "lib/windows/maze_levels.dll"]
    for name in (*own, "lib/windows/zelda_levels.dll"):
        (tmp_path / name).write_text("mine")
    assert cli(*command, "lib", "--format", "c", "--force").code == 0
    kept = [path for path, data in files_under(tmp_path).items() if data == b"mine"]
    assert sorted(kept) == sorted(map(tmp_path.joinpath, own))
    (tmp_path / "site").mkdir()
    for name in ("index.html", "notes.txt"):
        (tmp_path / "site" / name).write_text("mine")
    assert "--force" in cli(*command, "site", "--format", "web").err
    assert cli(*command, "site", "--format", "web", "--force").code == 0
    kept = {path.name: data == b"mine" for path, data in files_under(tmp_path / "site").items()}
    assert kept == {"index.html": False, "notes.txt": True}
