"""Where things are in the three arrays that the kernels work on.

`board` is a row of planes, each with one bit per cell, counted down the columns. There is a plane
for each object, then for each object at the last checkpoint, for each movement of each layer, and
for the kernels' own use. `code` is a game's tables for one size of level, and never changes.
`notes` holds counters, which planes may have a bit set, and the matches of the current rule.
"""

# The first entries of `code`. Those from PLAYER on say where in `code` something begins.
(
    WORDS,  # in a plane
    HEIGHT,
    WIDTH,
    OBJECT_WORDS,  # in the planes of all objects
    STATE_WORDS,  # those, and the checkpoint's where rules can change it and return to it
    MOVEMENT_PLANE,  # the first of them
    LAYERS,
    BEFORE_TURN,  # this and the next four are words of `board`
    AFTER_MOVE,
    LOOP_MARK,
    SEGMENT_MATCHES,
    PLAYER_CELLS,
    MOVES,  # how many a search tries
    NO_ACTION,
    MUST_MOVE,
    RULES_AT_START,
    MATCHES,  # an index of `notes`
    PLAYER,
    PLAYER_OBJECTS,
    LAYER_STARTS,
    EARLY_GROUPS,
    LATE_GROUPS,
    WIN_CONDITIONS,
    ROW_OF_CELL,
    COLUMN_OF_CELL,
    HEADER,
) = range(26)

# The first entries of `notes`. NEVER stays 0: it is the key of a rule that is switched off.
COMMANDS, WORK, WORK_LIMIT, TROUBLE, TROUBLE_LINE, UNMET, DROPPED_WIN, NEVER = range(8)
# What a search has found. Unless SLICE is 0, it pauses after so much work, with its place SAVED.
LENGTH, USES, STATES, SLICE, IS_PAUSED, SAVED = range(8, 14)
LIVE = SAVED + 15  # one flag for each plane

# A group: where it ends, where its loop begins again or 0, whether a second pass could change
# anything, and then its rules.
GROUP_END, GROUP_LOOP, GROUP_REPEATS, GROUP_RULES = range(4)

# A rule: where it ends, two planes that it cannot match without, its line and commands, whether
# it edits, and whether an edit can spoil another match. Its step is 1 if it runs down, 2 if it runs
# right, the negative if it runs backwards, and 0 if it has only one cell. Its patterns follow.
RULE_END, RULE_KEYS, _, RULE_LINE, RULE_COMMANDS, RULE_EDITS = range(6)
RULE_RECHECKS, RULE_STEP, RULE_PATTERN_COUNT, RULE_PATTERNS = range(6, 10)

# A pattern is a count of segments, and three of these. Ellipses part one segment from the next.
SEGMENT_FITS, SEGMENT_LENGTH, SEGMENT_TESTS, SEGMENT_EDITS, SEGMENT_SIZE = range(5)
PATTERN_SIZE = 1 + 3 * SEGMENT_SIZE

# A list of tests or edits is a count, and then bit offsets from a segment's first cell, times 4.
# Tests are joined by `or` up to one that CLOSES, and those clauses by `and`.
CLOSES, NEGATED = 1, 2
SETS = 1  # of an edit; its plane is in the upper half

AGAIN, CANCEL, CHECKPOINT, RESTART, WIN, MESSAGE = 1, 2, 4, 8, 16, 32
ALL, SOME, NO = range(3)
UP, DOWN, LEFT, RIGHT, ACTION, RESTART_KEY = range(6)

# Trouble in a move. Play goes on only after RESTLESS_RULES.
SETTLED, ENDLESS_AGAIN, RESTLESS_RULES, LOST_MESSAGE, LONG_AGAIN, TOO_MUCH_WORK = range(6)

MOST_PASSES = 200  # over a group or a loop, after which PuzzleScript itself gives up
MOST_AGAINS = 10_000
MOST_MATCHES = 1 << 18
MOST_PATTERNS = 64
WORK_PER_MOVE = 30_000_000  # in rules tried and matches applied
