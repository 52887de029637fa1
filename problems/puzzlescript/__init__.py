"""Games written in PuzzleScript.

`sections`, `definitions`, `rule_syntax` and `source` read a source. `expansion` and `tables` turn
it into the numbers that the kernels in `matching`, `turns` and `searching` run. `game` plays and
solves levels, and `problem` presents a game to the rest of the toolkit.

`design` makes levels. `planning` fills in the record of `plan`, and the kernels do the rest:
`annealing` is the loop, over `rooms`, `edits`, `candidates`, `guided`, `trials` and `clearing`.
"""
