"""Turns a game and a request into the numbers that the designer's kernels work on."""

import functools
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from pcgrl.core.arrays import PLANE_ON
from pcgrl.core.metric import ANY, Range
from pcgrl.problems.guiding import inputs as seen
from pcgrl.problems.guiding.guide import IS_ON, PATIENCE, Guidance, Guide, new_guide
from pcgrl.problems.puzzlescript.plan import (
    MOST_LONE_PLAYERS,
    MOST_OBJECTS,
    MOST_PICTURES,
    NONE,
    PLAN,
    STYLE,
    Plan,
    take_goal,
)
from pcgrl.problems.puzzlescript.puzzle_rules import PuzzleRules
from pcgrl.problems.puzzlescript.searching import search_spare
from pcgrl.problems.puzzlescript.style import Style
from pcgrl.problems.puzzlescript.trials import MOST_STATES, Solver

_MOST_LANDMARKS = 2


def plan_of(problem: PuzzleRules, goal: Mapping[str, Range], shape: tuple[int, ...]) -> Plan:
    """Returns the plan for a level of `shape`. It has no start or stream."""
    plan, style = np.zeros(1, PLAN)[0], problem.style
    plan["style"] = _style_record(problem)
    plan["height"], plan["width"], plan["cells"] = *shape, shape[0] * shape[1]
    plan["original"][: plan["cells"]] = NONE
    take_goal(plan, np.array([goal.get(name, ANY) for name in problem.metric_names], float))
    for number, level in enumerate(style.levels[: plan["style"]["levels"]]):
        fits = level.shape[0] <= shape[0] and level.shape[1] <= shape[1]
        plan["may_vary"][number] = fits and level.max() < len(style.placeable)
    return plan


def solver_of(problem: PuzzleRules, goal: Mapping[str, Range], shape: tuple[int, ...]) -> Solver:
    """Returns the arrays for the searches that `goal` takes."""
    game = problem.puzzlescript
    tables, board, notes, scratch = game.workspace(shape[0], shape[1], 2 * MOST_STATES)
    uses = {lines: goal[name] for name, lines in problem.uses.items() if name in goal}
    needs = problem.needs if goal.get("unneeded_rules", ANY).high < 1 else ()
    codes = np.array([tables.code_without(off) for off in ((), *uses, *((n,) for n in needs))])
    ranges = np.array(list(uses.values()), float).reshape(-1, 2)
    return Solver(
        codes, ranges, problem.tile_planes, board, notes, scratch, search_spare(tables.code)
    )


def guide_for(problem: PuzzleRules, plan: Plan, guidance: Guidance | None, seed: int) -> Guide:
    """Returns the guide of one attempt, with what the rules say of each tile, and tells `plan`."""
    shape = int(plan["height"]), int(plan["width"])
    style, guide = problem.style, new_guide(guidance, shape, len(problem.tiles), seed)
    plan["is_guided"] = guide.marks[IS_ON]
    plan["wait"] = guide.habits[PATIENCE] if plan["is_guided"] else 1
    if guidance is None:
        return guide

    def tiles_with(objects: Set[str]) -> list[int]:
        return [PLANE_ON * bool(each & (objects - style.players)) for each in style.contents]

    traits, in_rules = guide.traits, problem.puzzlescript.objects_in_rules
    few = {name for name, (_, most) in style.counts.items() if most <= _MOST_LANDMARKS}
    for trait, objects in {
        seen.IS_SOLID: style.obstacles,
        seen.IS_EXIT: style.in_wins - style.changing,
        seen.IS_LANDMARK: few,
        seen.IS_CARRIED: style.changing,
        seen.HELPS: style.in_wins & style.changing,
        seen.HINDERS: in_rules(problem.puzzlescript.rule_lines).keys() - style.changing,
        seen.ADDS_STATES: style.changing & style.obstacles,
    }.items():
        traits[:, trait] = tiles_with(objects)
    traits[style.floor, seen.IS_FLOOR] = traits[style.is_player, seen.IS_PLAYER] = PLANE_ON
    traits[style.is_piece, seen.IS_COUNTED] = PLANE_ON
    guide.ties[0] = tiles_with(problem.needed_objects.keys())
    return guide


@functools.lru_cache(8)
def numbers_of(style: Style) -> dict[str, int]:
    """Returns each object's bit. Those of the commonest tiles come first."""
    names = dict.fromkeys(name for objects in style.contents for name in sorted(objects))
    return dict(zip(names, range(MOST_OBJECTS), strict=False))


@functools.lru_cache(8)
def _style_record(problem: PuzzleRules) -> Any:
    record, style, numbers = np.zeros(1, STYLE)[0], problem.style, numbers_of(problem.style)

    def bits(names: Iterable[str]) -> int:
        return sum(1 << numbers[name] for name in names if name in numbers)

    tiles, game = range(len(style.contents)), problem.puzzlescript
    fittings = {name for name in style.objects if name in style.inert and style.counts[name].low}
    shares = {tile: share for tile, share in style.terrain.items() if share or tile == style.floor}
    is_favoured = [bool(each & problem.needed_objects.keys()) for each in style.contents]
    weights = np.where(style.uses, 1, 0.1) * np.where(is_favoured, 5, 1)
    weights *= np.where(style.is_player, 0.1, 1)
    by_tile = {
        "contents": [bits(each) for each in style.contents],
        "terrain_weight": [shares[tile] + 0.02 if tile in shares else 0 for tile in tiles],
        "piece_weight": style.is_piece * weights,
        "is_piece": style.is_piece,
        "is_player": style.is_player,
        "is_wall": np.isin(tiles, style.room_walls),
        "is_patchy": np.isin(tiles, style.patchy),
        "is_filled": [tile in style.patchy and tile != style.border for tile in tiles],
        "has_fitting": style.is_piece & [bool(each & fittings) for each in style.contents],
        "is_fitting": style.is_piece & [each <= fittings for each in style.contents],
        "plainest": sorted(style.placeable, key=lambda tile: len(style.contents[tile])),
    }
    for field, values in by_tile.items():
        record[field][: len(values)] = values
    record["floor"], record["placeable"] = style.floor, len(style.placeable)
    record["wall"] = style.room_walls[0] if style.has_walled_rooms else NONE
    record["border"] = NONE if problem.border is None else problem.border
    record["padding"] = [*style.walls, style.floor][0] if problem.border is None else problem.border
    record["players"], record["counted"] = bits(style.players), bits(style.objects)
    record["restart_key_matters"], record["partner"] = game.restart_key_matters, NONE
    rows, record["row"] = problem.metric_names, NONE
    record["unpaired_row"] = rows.index("unpaired") if style.ties else NONE
    for name, (metric, usual) in problem.start_counts.items():
        if (number := numbers.get(name)) is not None:
            record["row"][number], record["usual"][number] = rows.index(metric), usual
            record["follows"][number] = name in style.ties
    for pair in style.ties.items():
        if numbers.keys() >= {*pair}:
            first, second = (numbers[name] for name in pair)
            record["partner"][[first, second]], record["leads"][first] = (second, first), 1
    for target, piece in style.aims.items():
        if target in numbers:
            record["aim"][record["aims"]] = numbers[target], game.objects.index(piece)
            record["aims"] += 1
    _add_pictures(record, style)
    return record


def _add_pictures(record: Any, style: Style) -> None:
    """Stores the first levels, in up to half of the room, and then the formations of players."""
    formations = []
    for level in style.levels:
        ys, xs = np.nonzero(style.is_player[level])
        if len(ys) > MOST_LONE_PLAYERS:
            formations.append(level[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1])
    formations = sorted(formations, key=np.size) * (2 * len(formations) > len(style.levels))
    count = end = 0
    for share, field, pictures in ((2, "levels", style.levels), (1, "formations", formations)):
        for picture in pictures[: MOST_PICTURES // 2]:
            if end + picture.size > len(record["pictured"]) // share:
                break
            record["picture"][count] = end, *picture.shape
            record["pictured"][end : end + picture.size] = picture.flat
            count, end, record[field] = count + 1, end + picture.size, record[field] + 1
