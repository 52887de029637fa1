"""Games drawn at random from the mechanics of game files, on which the general guide trains.

Some mechanics are left out, so that it can be tested on ones that it never saw.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

from pcgrl.core import Problem
from pcgrl.problems.custom.defined import define

_FROM_ABOVE = "10x8", "12x10", "14x12", "16x12", "18x14", "20x14", "22x16", "26x16"
_FROM_THE_SIDE = "12x14", "14x10", "16x10", "16x16", "20x12", "24x14", "32x18"
_SIDE_SHARE, _NO_PHYSICS = 0.1, 0.6  # starts with physics are dear, and seldom need an edit
HELD_OUT = "wall jumps, moving platforms, and every game in examples/"


@dataclass
class _Draft:
    chance: Random
    area: int
    tiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    physics: dict[str, Any] = field(default_factory=dict)
    needs: dict[str, list[str]] = field(default_factory=lambda: {"tiles": [], "mechanics": []})
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, name: str, count: int | str | None = 1, **keys: Any) -> str:
        keys |= {} if count is None else {"count": count}
        self.tiles[name] = {"char": chr(ord("a") + len(self.tiles)), **keys}
        return name

    def some(self, cells_for_each: int) -> str:
        least = max(1, self.chance.randint(self.area // 2, self.area) // cells_for_each)
        return f"{least}..{2 * least + 1}"

    def ask(self, name: str, kind: str = "tiles", needed: float = 1, most_uses: int = 3) -> None:
        if self.chance.random() < needed:
            self.needs[kind].append(name)
        else:
            target = f"{self.chance.randint(2, most_uses)}.."
            self.metrics[f"uses_{name}"] = {"kind": "uses", kind: [name], "target": target}


def _plates(game: _Draft) -> None:
    game.add("block", pushable=True)
    game.add("gate", game.chance.choice([1, 1, 2]), held_by=game.add("plate"))
    game.ask("plate")


def _levers(game: _Draft) -> None:
    game.add("bars", game.chance.choice([1, 1, 2]), toggled_by=game.add("lever"))
    if game.chance.random() < 0.4:
        game.add("trap", toggled_by="lever", starts_open=True)
    game.ask("lever", needed=0.8, most_uses=2)


def _keys(game: _Draft) -> None:
    count = game.chance.choice([1, 1, 2])
    game.add("door", count, opened_by=game.add("key", count), spends_key=True)
    game.ask("key")


def _teleporters(game: _Draft) -> None:
    game.ask(game.add("teleporter", 2, teleport=True), needed=0.9, most_uses=2)


def _crates(game: _Draft) -> None:
    game.ask(game.add("crate", pushable=True), needed=0.5, most_uses=6)


def _ice(game: _Draft) -> None:
    game.ask(game.add("ice", game.some(12), slippery=True), needed=0.3, most_uses=5)


def _crumbling(game: _Draft) -> None:
    game.ask(game.add("crust", "2..4", crumbles=True), needed=0)


def _ability(name: str, strength: Callable[[Random], int]) -> Callable[[_Draft], None]:
    def add(game: _Draft) -> None:
        game.physics[name] = strength(game.chance)
        if game.chance.random() < 0.35:
            game.ask(game.add(f"{name}_charm", collect=True, grants=name))
        else:
            game.ask(name, "mechanics", needed=0.8)

    return add


def _springs(game: _Draft) -> None:
    height = game.physics["jump_height"] + game.chance.randint(2, 5)
    game.ask(game.add("spring", "1..3", blocks=True, bounce=height))


_WALKING = _plates, _plates, _levers, _levers, _keys, _teleporters, _crates, _ice, _crumbling
_ABILITIES = (
    _ability("dash", lambda chance: chance.randint(3, 5)),
    _ability("air_jumps", lambda chance: 1),
)


def drawn_game(seed: int) -> Problem:
    """Returns the game of a seed. A few have goals that cannot be met."""
    chance = Random(seed)
    falls = chance.random() < _SIDE_SHARE
    size = chance.choice(_FROM_THE_SIDE if falls else _FROM_ABOVE)
    width, height = map(int, size.split("x"))
    game = _Draft(chance, width * height)
    game.add("floor", None), game.add("wall", None, blocks=True)
    stops = [game.add("hero"), *([game.add("gem")] if chance.random() < 0.15 else [])]
    keys = _from_the_side(game) if falls else _from_above(game)
    moves = round((width + height) * chance.uniform(*((0.45, 1.0) if falls else (0.7, 1.9))))
    target = f"{moves}..{moves + chance.randint(3, 15) if chance.random() < 0.25 else ''}"
    route = {"kind": "route", "through": [*stops, game.add("exit")], "target": target}
    needs = {kind: names for kind, names in game.needs.items() if names}
    metrics = {
        "route": route,
        **game.metrics,
        **({"used": {"kind": "needs", **needs}} if needs else {}),
    }
    return define(name=f"drawn{seed}", size=size, tiles=game.tiles, metrics=metrics, **keys)


def _from_above(game: _Draft) -> dict[str, Any]:
    chance = game.chance
    for mechanic in dict.fromkeys(chance.sample(_WALKING, chance.choice([1, 2, 2, 2, 3]))):
        mechanic(game)
    if chance.random() < 0.4:
        game.add("arrow", game.some(150), arrow=chance.choice(["left", "right", "up", "down"]))
    if chance.random() < 0.3:
        game.add("spikes", game.some(40), deadly=True)
    if chance.random() < 0.35:
        way = chance.choice(["up_down", "left_right"])
        game.add("bat", game.some(100), deadly=True, patrol=way, reach=chance.choice([1, 1, 2]))
    terrain = chance.choice(["rooms", "rooms", "rooms", "caves", "walls"])
    return {"terrain": terrain} | ({"border": "wall"} if chance.random() < 0.8 else {})


def _from_the_side(game: _Draft) -> dict[str, Any]:
    chance = game.chance
    if chance.random() < _NO_PHYSICS:  # its states are many times cheaper
        if chance.random() < 0.6:
            game.ask("key")
            game.add("door", opened_by=game.add("key"))
        game.add("spikes", game.some(100), deadly=True)
        return {"movement": "platformer"}
    game.physics = {
        "jump_height": chance.randint(2, 4), "jump_gap": chance.randint(2, 5),
        "pits": chance.random() < 0.7,
    }  # fmt: skip
    for mechanic in chance.sample(_ABILITIES, chance.choice([1, 1, 2])):
        mechanic(game)
    if chance.random() < 0.2:
        _springs(game)
    if chance.random() < 0.5:
        game.add("plank", None, one_way=True)
    if chance.random() < 0.7:
        game.add("spikes", game.some(100), deadly=True)
    return {"movement": "platformer", "physics": game.physics}
