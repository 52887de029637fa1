"""The plain rules of any built-in game, by its name."""

from tests import plain_games, plain_rules


def metrics(problem, rows):
    if problem in plain_games.METRICS:
        return plain_games.METRICS[problem](rows)
    return plain_rules.metrics(problem, rows)


def meets_default_goal(problem, rows):
    rules = plain_games if problem in plain_games.METRICS else plain_rules
    return rules.meets_default_goal(problem, rows)
