"""The referees of games that the explorer plays, for an export."""
