"""Fits a compiled game to one size of level."""

from typing import NamedTuple

import numpy as np

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Cells, Ints
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.puzzlescript.matching import Words, bit_of


class Template(NamedTuple):
    """An entry of `code` is a constant, and so much for each word of a plane and for each row."""

    constants: Ints
    per_word: Cells
    per_row: Cells
    rules: Cells  # where each begins
    masks: Ints  # [i] = (plane, down, across): it has the cells with so much of the level beyond
    planes: int  # of a board


@kernel
def code_for(template: Template, height: int, width: int, lines: Ints) -> Ints:
    """Returns `code`, with the rules on `lines` switched off."""
    cells, end = height * width, len(template.constants)
    code, words = np.empty(end + 2 * cells, np.int64), (cells + 63) // 64
    for index in range(end):
        growth = template.per_word[index] * words + template.per_row[index] * height
        code[index] = template.constants[index] + growth
    code[at.WIDTH], code[at.ROW_OF_CELL], code[at.COLUMN_OF_CELL] = width, end, end + cells
    for cell in range(cells):
        code[end + cell], code[end + cells + cell] = cell % height, cell // height
    for line in lines:
        for rule in template.rules:
            if code[rule + at.RULE_LINE] == line:
                code[rule + at.RULE_KEYS] = at.NEVER
    return code


@kernel
def workspace_for(template: Template, code: Ints) -> tuple[Words, Ints]:
    """Returns a new `board` and `notes`. Each thread needs its own."""
    height, words, masks = code[at.HEIGHT], code[at.WORDS], template.masks
    board = np.zeros(template.planes * words + words + 1, np.uint64)
    for mask in range(len(masks)):
        for x in range(code[at.WIDTH] - masks[mask, 2]):
            for cell in range(x * height, x * height + height - masks[mask, 1]):
                board[masks[mask, 0] * words + (cell >> 6)] |= bit_of(cell)
    notes = np.empty(code[at.MATCHES] + 3 * at.MOST_MATCHES + 2 * at.MOST_PATTERNS + 2, np.int64)
    for index in range(code[at.MATCHES]):
        notes[index] = 0
    return board, notes
