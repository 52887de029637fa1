"""Input far past each stated limit is refused, by a process that has no room to take it in."""

import base64
import json
import struct
import sys
import zlib

import pytest
from numpy.lib import format as npy

from tests.conftest import EXAMPLES, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's RLIMIT_DATA")

CAP = 2**30
UNDER_THE_CAP = f"""
import contextlib, io, json, resource, shlex, sys
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
from pcgrl.cli import main
results = {{}}
for command in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        try:
            code = main(shlex.split(command))
        except MemoryError:
            code = "out of memory"
    results[command] = code, said.getvalue()
print(json.dumps(results))
"""
REFUSALS = {
    "generate maze --size 100000x100000 --out a.txt": "65,536",
    "generate maze -n 1000000000 --out a.png": "10,000",
    "generate maze --like many.txt --out a.txt": "262,144",
    "generate maze --keep line.txt --out a.txt": "65,536",
    "generate maze --tileset wide.png --out a.tmx": "16,777,216",
    "generate maze --tileset huge.png --out a.tmx": "4 MiB",
    "generate huge.toml --out a.txt": "1 MiB",
    "generate huge.onnx --out a.txt": "1 GiB",
    "generate model --out a.txt": "8 MiB",
    "generate vast.toml --out a.txt": "65,536",
    "generate tiles.toml --out a.txt": "32",
    "generate metrics.toml --out a.txt": "32",
    "evaluate maze --episodes 1000000000000": "1,000,000",
    "watch maze --gif a.gif -n 1000000": "20",
    "edit maze huge.txt --terminal": "16 MiB",
    "check maze line.txt": "65,536",
    "check maze tall.txt": "65,536",
    "check maze tall.csv": "65,536",
    "check maze tall.jsonl": "65,536",
    "check maze vast.npy": "65,536",
    "check sokoban runs.xsb": "65,536",
    "check maze huge.tmx": "16 MiB",
    "check maze vast.tmx": "65,536",
    "check maze packed.tmx": "layer",
    "check maze entities.tmx": "entities",
    "train maze --envs 1000000000": "4096",
    "train maze --size 256x256 --envs 4096": "67,108,864",
    "train maze -r turtle --agents 1000000": "64",
    "train maze --set network.width=1024 --set network.depth=16 --envs 4096": "GiB",
    "train maze --config huge.toml": "1 MiB",
    "sweep trials.toml": "10,000",
    "sweep one.toml --workers 100000": "256",
    "bench maze --envs 1000000000": "65,536",
}


def tmx(side, data, head=""):
    size = f'width="{side}" height="{side}"'
    return (
        f'{head}<map orientation="orthogonal" {size} tilewidth="8" tileheight="8">'
        f'<layer name="layer" {size}><data encoding="base64" compression="zlib">{data}</data>'
        "</layer></map>"
    )


def packed_zeros(megabytes):
    """A zlib stream that expands to so many."""
    packer = zlib.compressobj()
    first, each = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return base64.b64encode(first + each * (megabytes - 1)).decode()


def png_header(side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    size = struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT") + chunk(b"IEND")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, crypt = tmp_path_factory.mktemp("limits"), (EXAMPLES / "crypt.toml").read_text()
    tiles = "".join(f'tile{i} = {{ char = "{chr(0x100 + i)}" }}\n' for i in range(2000))
    texts = {
        "line.txt": "." * 2**23,
        "tall.txt": "..#.\n" * 2**18,
        "tall.csv": "0,0,1,0\n" * 2**16,
        "tall.jsonl": json.dumps({"rows": ["..#."] * 2**18}),
        "many.txt": (("." * 200 + "\n") * 200 + "\n") * 10,
        "runs.xsb": "999999999#\n#@$.#\n999999999(999999999#)\n",
        "vast.tmx": tmx(10**6, packed_zeros(1)),
        "packed.tmx": tmx(4, packed_zeros(4096)),
        "entities.tmx": tmx(4, "&a;", '<!DOCTYPE map [<!ENTITY a "a">]>'),
        "vast.toml": crypt.replace("16x10", "100000x100000"),
        "tiles.toml": crypt.replace("[metrics]", f"{tiles}[metrics]"),
        "metrics.toml": crypt + "".join(f'm{i} = {{ kind = "regions" }}\n' for i in range(2000)),
        "one.toml": 'problems = ["maze"]\nsteps = 64\n',
        "trials.toml": f'problems = ["maze"]\nsteps = 64\nseeds = {[*range(2000)]}\n[grid]\n'
        + "".join(f"ppo.{name} = {[*range(2, 2000)]}\n" for name in ("n_steps", "n_epochs")),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "wide.png").write_bytes(png_header(60_000))
    with (folder / "vast.npy").open("wb") as file:
        shape = {"descr": "|u1", "fortran_order": False, "shape": (1, 2**16, 2**16)}
        npy.write_array_header_1_0(file, shape)
    (folder / "model").mkdir()
    huge = [f"huge.{suffix}" for suffix in ("toml", "onnx", "png", "txt", "tmx")]
    for name in (*huge, "model/model.json", "vast.npy"):
        with (folder / name).open("ab") as file:
            file.truncate(5 * CAP)  # sparse, so it takes no disk
    before = sorted(folder.iterdir())
    printed = run_python("-c", UNDER_THE_CAP, *REFUSALS, cwd=folder)
    assert sorted(folder.iterdir()) == before
    return json.loads(printed)


@pytest.mark.parametrize(("command", "limit"), REFUSALS.items())
def test_it_is_refused_with_the_limit(results, command, limit):
    code, said = results[command]
    assert code == 2, said
    assert limit in said
