"""Released members of games that nothing reads any more."""

NANOSECONDS_PER_CELL = 200
