"""Compiles a game to the arrays that `layout` describes."""

import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from pcgrl.core.arrays import Flags, Ints
from pcgrl.problems.puzzlescript import layout
from pcgrl.problems.puzzlescript.definitions import Meaning
from pcgrl.problems.puzzlescript.expansion import MOVEMENTS, CellRule, ConcreteRule, Movement
from pcgrl.problems.puzzlescript.matching import Words
from pcgrl.problems.puzzlescript.sizing import Template, code_for
from pcgrl.problems.puzzlescript.source import Source

_COMMANDS = {
    "again": layout.AGAIN,
    "cancel": layout.CANCEL,
    "checkpoint": layout.CHECKPOINT,
    "message": layout.MESSAGE,
    "restart": layout.RESTART,
    "win": layout.WIN,
}
_QUANTIFIERS = {"all": layout.ALL, "some": layout.SOME, "no": layout.NO}
# A game is compiled for a size so vast that what each entry owes to it can be told apart.
_HEIGHT, _WORDS = 1 << 64, 1 << 128


class Tables:
    """A game for one size of level. `code` is the kernels' argument of that name."""

    def __init__(self, template: Template, objects: list[str], height: int, width: int) -> None:
        self.objects, self.height, self.width = objects, height, width
        self.code_without = functools.cache(
            lambda lines: code_for(template, height, width, np.array(lines, np.int64))
        )
        self.code: Ints = self.code_without(())
        self.words = int(self.code[layout.WORDS])

    def pack(self, planes: Flags) -> Words:
        """Returns `planes[plane, y, x]` as words."""
        bits = np.zeros((len(planes), self.words * 64), bool)
        bits[:, : self.height * self.width] = planes.transpose(0, 2, 1).reshape(len(planes), -1)
        return np.packbits(bits, bitorder="little").view("<u8").astype(np.uint64)

    def unpack(self, words: Words) -> Flags:
        """Returns `planes[plane, y, x]`, as `pack` was given them."""
        count, data = len(words) // self.words, words.astype("<u8").view(np.uint8)
        bits = np.unpackbits(data, bitorder="little").view(bool).reshape(count, -1)
        columns = bits[:, : self.height * self.width].reshape(count, self.width, self.height)
        return columns.transpose(0, 2, 1)


class Compiler:
    """Makes the `template` of a game."""

    def __init__(self, source: Source, rules: Sequence[ConcreteRule]) -> None:
        self._names = source.names
        self.objects = [name for layer in source.names.layers for name in layer]
        self._planes: dict[str | Movement, int] = {name: n for n, name in enumerate(self.objects)}
        count, layers = len(self.objects), source.names.layers
        for number, movement in enumerate(itertools.product(range(len(layers)), MOVEMENTS)):
            self._planes[movement] = 2 * count + number
        self._plane_count = live_count = 2 * count + len(MOVEMENTS) * len(layers)
        self._masks: dict[tuple[int, int], int] = {}
        self._lists: dict[tuple[int, ...], int] = {}
        self._rules: list[int] = []  # where each begins

        commands = {command for rule in rules for command in rule.written.commands}
        state_words = count * _WORDS * (2 if {"checkpoint", "restart"} <= commands else 1)
        self._code = [0] * layout.HEADER
        header = {
            layout.WORDS: _WORDS,
            layout.HEIGHT: _HEIGHT,
            layout.OBJECT_WORDS: count * _WORDS,
            layout.STATE_WORDS: state_words,
            layout.MOVEMENT_PLANE: 2 * count,
            layout.LAYERS: len(layers),
            layout.BEFORE_TURN: self._reserve(count),
            layout.AFTER_MOVE: self._reserve(2 * count),
            layout.LOOP_MARK: self._reserve(2 * count),
            layout.SEGMENT_MATCHES: self._reserve(3),
            layout.PLAYER_CELLS: self._reserve(1),
            layout.MOVES: 4 if "noaction" in source.prelude else 5,
            layout.NO_ACTION: "noaction" in source.prelude,
            layout.MUST_MOVE: "require_player_movement" in source.prelude,
            layout.RULES_AT_START: "run_rules_on_level_start" in source.prelude,
            layout.MATCHES: layout.LIVE + live_count,
            layout.PLAYER: self._selection(source.player),
            layout.PLAYER_OBJECTS: self._list(
                self._planes[each]
                for name in source.player.objects
                for each in (name, (source.names.objects[name].layer, "up"))
            ),
            layout.LAYER_STARTS: self._append(itertools.accumulate(map(len, layers), initial=0)),
            layout.EARLY_GROUPS: self._groups([r for r in rules if not r.written.late]),
            layout.LATE_GROUPS: self._groups([r for r in rules if r.written.late]),
            layout.WIN_CONDITIONS: self._list(
                number
                for quantifier, subject, place in source.win_conditions
                for number in (
                    _QUANTIFIERS[quantifier],
                    self._selection(subject),
                    self._selection(place) if place else self._list(()),
                )
            ),
        }
        for entry, value in header.items():
            self._code[entry] = value
        code = np.array(self._code, object) + _HEIGHT // 2  # a few constants are negative
        masks = [(first // _WORDS, *shape) for shape, first in self._masks.items()]
        self.template = Template(
            np.array(code % _HEIGHT - _HEIGHT // 2, np.int64), np.array(code // _WORDS, np.int32),
            np.array(code % _WORDS // _HEIGHT, np.int32), np.array(self._rules, np.int32),
            np.array(masks, np.int64).reshape(-1, 3), self._plane_count,
        )  # fmt: skip

    def _reserve(self, planes: int) -> int:
        self._plane_count += planes
        return (self._plane_count - planes) * _WORDS

    def _append(self, numbers: Iterable[int]) -> int:
        start = len(self._code)
        self._code += numbers
        return start

    def _list(self, numbers: Iterable[int]) -> int:
        key = tuple(numbers)
        if key not in self._lists:
            self._lists[key] = self._append((len(key), *key))
        return self._lists[key]

    def _bit(self, thing: str | Movement, offset: int = 0) -> int:
        return (self._planes[thing] * _WORDS * 64 + offset) * 4

    def _clause(self, objects: Sequence[str], offset: int = 0) -> list[int]:
        tests = [self._bit(name, offset) for name in objects]
        tests[-1] |= layout.CLOSES
        return tests

    def _selection(self, meaning: Meaning) -> int:
        if meaning.kind == "aggregate":
            return self._list(self._bit(name) | layout.CLOSES for name in meaning.objects)
        return self._list(self._clause(meaning.objects))

    def _groups(self, rules: list[ConcreteRule]) -> int:
        rules = [self._simplified(rule) for rule in rules]
        groups = [
            (loop, list(group))
            for (_, loop), group in itertools.groupby(
                rules, lambda rule: (rule.written.group, rule.written.loop)
            )
        ]
        entries = {id(rule): self._rule(rule) for rule in rules}  # this appends their lists
        start = self._append([0])
        loop_starts: dict[int, int] = {}
        for (loop, group), (next_loop, _) in itertools.pairwise([*groups, (0, [])]):
            at = len(self._code)
            loop_start = loop_starts.setdefault(loop, at)
            self._append([0, loop_start if loop and loop != next_loop else 0])
            self._append([_affects_itself(group)])
            for entry in (entries[id(rule)] for rule in group):
                self._rules.append(self._append([len(self._code) + len(entry), *entry[1:]]))
            self._code[at + layout.GROUP_END] = len(self._code)
        self._code[start] = len(self._code)
        return start

    def _rule(self, rule: ConcreteRule) -> list[int]:
        cells = [cell for pattern in rule.patterns for cell in pattern if cell]
        # Movements come last among the planes, and are the rarest.
        needed = sorted(self._planes[thing] for cell in cells for thing in cell.present)
        keys = [needed[-1], needed[-2:][0]] if needed else [len(self.objects)] * 2
        is_vertical = rule.direction in ("up", "down")
        backwards = rule.direction in ("up", "left")
        entry = [
            0,
            *(layout.LIVE + key for key in keys),
            rule.written.line,
            sum({_COMMANDS.get(command, 0) for command in rule.written.commands}),
            any(cell.added or cell.removed for cell in cells),
            _affects_itself([rule]),
            (1 if is_vertical else 2) * (-1 if backwards else 1) * (len(cells) > 1),
            len(rule.patterns),
        ]
        for pattern in rule.patterns:
            segments: list[list[CellRule]] = [[]]
            for cell in pattern:
                if cell is None:
                    segments.append([])
                else:
                    segments[-1].append(cell)
            entry.append(len(segments))
            for segment in segments:
                entry += self._segment(segment[::-1] if backwards else segment, is_vertical)
            entry += [0] * layout.SEGMENT_SIZE * (3 - len(segments))
        return entry

    def _segment(self, cells: list[CellRule], is_vertical: bool) -> list[int]:
        reach = max(len(cells) - 1, 0)
        shape = (reach, 0) if is_vertical else (0, reach)
        if shape not in self._masks:
            self._masks[shape] = self._reserve(1)
        placed = [(cell, n * (1 if is_vertical else _HEIGHT)) for n, cell in enumerate(cells)]
        present = (self._bit(thing, at) for cell, at in placed for thing in cell.present)
        tests = [bit | layout.CLOSES for bit in sorted(present, reverse=True)]
        tests += [t for cell, at in placed for each in cell.one_of for t in self._clause(each, at)]
        absent = (self._bit(thing, at) for cell, at in placed for thing in cell.absent)
        tests += [bit | layout.NEGATED | layout.CLOSES for bit in sorted(absent)]
        edits = [edit for cell, at in placed for edit in self._edits(cell, at)]
        return [self._masks[shape], len(cells), self._list(tests), self._list(edits)]

    def _edits(self, cell: CellRule, offset: int) -> list[int]:
        edits = [self._bit(thing, offset) for thing in cell.removed]
        edits += [
            self._planes[thing] << 32 | self._bit(thing, offset) | layout.SETS
            for thing in cell.added
        ]
        return sorted(edits)

    def _simplified(self, rule: ConcreteRule) -> ConcreteRule:
        """Leaves out the edits that a match makes needless.

        That is only sure up to the first pattern with edits, as a later one may share its cells.
        """
        patterns = list(rule.patterns)
        for number, pattern in enumerate(patterns):
            patterns[number] = tuple(cell and self._needed_edits(cell) for cell in pattern)
            if any(cell and (cell.added or cell.removed) for cell in patterns[number]):
                break
        return rule._replace(patterns=tuple(patterns))

    def _needed_edits(self, cell: CellRule) -> CellRule:
        """A layer has one object and one movement, so a test for one rules out the others."""
        possible = {self._slot(thing): {thing} for thing in cell.present}
        possible |= {self._slot(objects[0]): set(objects) for objects in cell.one_of}
        removed = (t for t in cell.removed - cell.absent if t in possible.get(self._slot(t), (t,)))
        return cell._replace(removed=frozenset(removed), added=cell.added - cell.present)

    def _slot(self, thing: str | Movement) -> tuple[int, bool]:
        if isinstance(thing, str):
            return self._names.objects[thing].layer, False
        return thing[0], True


def _affects_itself(rules: Sequence[ConcreteRule]) -> bool:
    """Returns False only if the rules' edits can neither change their matches nor be undone."""
    cells = {cell for rule in rules for pattern in rule.patterns for cell in pattern if cell}
    tested = {t for cell in cells for t in cell.present.union(cell.absent, *cell.one_of)}
    removed = {thing for cell in cells for thing in cell.removed}
    added = {thing for cell in cells for thing in cell.added}
    return bool(added & removed or (added | removed) & tested)
