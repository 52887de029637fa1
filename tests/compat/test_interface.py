"""A program that was written against an earlier version keeps working."""

import json

import pytest

from tests.interface import ADDED, RELEASED, added, broken, current, still_callable


def test_what_is_pinned_still_works():
    assert list(broken(json.loads(RELEASED.read_text()), current())) == []


def test_everything_public_is_pinned():
    assert json.loads(ADDED.read_text()) == added(current()), "run `python -m tests.interface`"


@pytest.mark.parametrize(
    ("new", "works"),
    [
        ("a b= * c=", True),
        ("a= b= d= * c= e= **", True),
        ("a b * c=", False),
        ("a d= b= * c=", False),
        ("a * b= c=", False),
        ("a b= * c= d", False),
        ("a b= * d=", False),
    ],
)
def test_a_change_of_parameters_is_judged(new, works):
    assert still_callable("a b= * c=", new) == works
