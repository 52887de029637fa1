"""Every public name that a release's modules define, with its parameters.

Run as a script with the release first on the path, it prints that release's fixture.
"""

import ast
import inspect
import json
import pkgutil
from importlib import import_module

from tests.interface import parameters


def spelt(found):
    try:
        return parameters(found) if callable(found) else ""
    except (TypeError, ValueError):  # an exception's, or a type alias's
        return ""


def _defined(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            yield from (each.id for each in names if isinstance(each.ctx, ast.Store))


def names_in(module):
    for name in _defined(module):
        if name[0] != "_" and hasattr(module, name):
            found = getattr(module, name)
            yield name, spelt(found)
            if inspect.isclass(found) and found.__module__ == module.__name__:
                for member in (each for each in vars(found) if each[0] != "_"):
                    yield f"{name}.{member}", spelt(getattr(found, member))


if __name__ == "__main__":
    listed = pkgutil.walk_packages(import_module("pcgrl").__path__, "pcgrl.")
    modules = ["pcgrl", *(each.name for each in listed if "__main__" not in each.name)]
    print(json.dumps({name: dict(names_in(import_module(name))) for name in modules}, indent=0))
