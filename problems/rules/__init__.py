"""The moves that games share. A solver, its metrics and human play all use the same one."""
