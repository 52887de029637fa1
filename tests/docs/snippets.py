"""Runs the snippets of a page as a reader would: `python -m tests.docs.snippets PAGE`.

docs/testing.md says how to mark a block.
"""

import ast
import configparser
import contextlib
import functools
import inspect
import io
import json
import os
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import typer

from pcgrl.cli import app, main
from pcgrl.cli.options import spread_like
from tests.conftest import ROOT
from tests.docs.pages import blocks
from tests.docs.shrinking import shrink_long_jobs, shrunk_command, shrunk_script

PARSERS = {"toml": tomllib.loads, "json": json.loads, "python": ast.parse}
PROSE = ("text", "mermaid", "bibtex")
INSTALLERS = ("pip", "make", "git")


def run_page(page, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    names = {"__name__": "__main__"}
    for block in blocks(page.read_text("utf-8")):
        print(f"--- {page.name}:{block.line}", flush=True)
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.code, "utf-8")
        if block.language == "sh":
            run_shell(block)
        elif block.language == "python":
            run_python(block, names)
        elif block.language == "js":  # it may need a browser, so only its syntax is checked
            if shutil.which("node"):
                kind = ["--input-type=module"] * (block.file or "").endswith(".mjs")
                subprocess.run(["node", "--check", *kind], input=block.code.encode(), check=True)
        elif block.language in PARSERS:
            PARSERS[block.language](block.code)
        else:
            assert block.file or block.language in PROSE, f"nothing checks ```{block.language}"


def run_python(block, names):
    if not block.is_run:
        check_python(block.code)
        return
    shrink_long_jobs(block.code)
    if block.file:
        runpy.run_path(block.file)
        return
    file = Path(f"../block_{block.line}.py").resolve()  # Numba and tracebacks read the source
    file.write_text(block.code, "utf-8")
    exec(compile(block.code, file, "exec"), names)


def check_python(code):
    """Each `pcgrl.name` must exist, and take the arguments that it is called with."""

    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pcgrl"):
            exec(ast.unparse(node), {})
        elif isinstance(node, ast.Attribute):
            _ours(node)
        elif isinstance(node, ast.Call) and (function := _ours(node.func)):
            signature = inspect.signature(function)
            if hasattr(function, "__wrapped__"):  # its `**options` are all listed
                signature = signature.replace(parameters=[*signature.parameters.values()][:-1])
            signature.bind_partial(*node.args, **{k.arg: k for k in node.keywords if k.arg})


def _ours(node):
    name = ast.unparse(node)
    return pkgutil.resolve_name(name) if re.fullmatch(r"pcgrl(\.\w+)+", name) else None


def run_shell(block):
    subprocess.run(["bash", "-n", "-c", block.code], check=True)
    script = []  # the lines since the last of our commands, which may hold a here-document
    for line in [*block.code.replace("\\\n", " ").splitlines(), None]:
        first = line and line.partition(" ")[0]
        if line is not None and first not in ("pcgrl", *INSTALLERS) and block.is_run:
            script.append(line)
            continue
        if "".join(script).strip():
            subprocess.run(["bash", "-ec", shrunk_script("\n".join(script))], check=True)
        script = []
        if first in INSTALLERS:
            check_installer(line)
        elif first and block.is_run:
            run_command(line)
        elif first and (found := re.search(r"(?:^|\s)pcgrl (.*)", line.partition(" #")[0])):
            check_command(_words(re.split(r" [|>&]", found[1])[0]))


def run_command(line):
    """Runs it in this process, which spares each command the seconds of importing torch."""
    print(f"$ {line}", flush=True)
    command, _, comment = line.removeprefix("pcgrl").partition(" #")
    command, *onward = re.split(r"(?= [|>])", command, maxsplit=1)
    shrink_long_jobs(command)
    with contextlib.redirect_stdout(io.StringIO()) as out:
        code = main(shrunk_command(_words(command)))
    subprocess.run(f"cat {''.join(onward)}", shell=True, input=out.getvalue().encode(), check=True)
    expected = re.search(r"exits (\d+)", comment)
    assert code == int(expected[1] if expected else 0), f"exit code {code}: {line}"


def check_command(words):
    """Parses the flags, and runs nothing."""
    name, *arguments = spread_like(words)
    _commands()[name].make_context(name, arguments)


def check_installer(line):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    tool, *words = _words(line.partition(" #")[0])
    for extras in re.findall(r"(?:pcgrl|\.)\[(.*?)\]", line):
        assert set(extras.split(",")) <= set(setup["options.extras_require"]), line
    if tool == "make":
        subprocess.run(["make", "-n", *words], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


@functools.cache
def _commands():
    return typer.main.get_command(app).commands


def _words(text):
    """As the shell splits them, with its quotes and patterns."""
    out = subprocess.run(["bash", "-c", f"printf '%s\\0' {text}"], capture_output=True, check=True)
    return out.stdout.decode().split("\0")[:-1]


def follow(page, log=None):
    """Runs `page` in a scratch folder. It changes the process, so it needs one of its own."""
    if log:
        for stream in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    os.environ["PYTHONPATH"] = str(ROOT)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        run_page(Path(page).resolve(), Path(scratch, "work"))
    print(f"--- done in {sum(os.times()[:4]):.0f} CPU-seconds", flush=True)


if __name__ == "__main__":
    follow(sys.argv[1])
