import pytest

from tests.conftest import EXAMPLES


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["maze", "--out", "folder"], "give --format c or web"),
        (["maze", "--out", "a.wasm", "--format", "web"], "named as a .wasm file"),
        (["maze", "--out", "a", "--format", "js"], "wasm, c, web, onnx"),
        (["maze", "--out", "a", "--format", "c", "--platform", "amiga"], "linux"),
        (["maze", "--out", "a.wasm", "--platform", "linux"], "is for --format c"),
        (["maze", "--out", "a.onnx", "--size", "9x9"], "only its network"),
        (["maze", "--out", "a.wasm", "--seed", "3"], "does not take --seed"),
        (["maze", "--out", "a.wasm", "--target", "path_length=900"], "no maze level can meet"),
        ([EXAMPLES / "ice.py", "--out", "a.wasm"], "write it as a game file, or as compiled rules"),
    ],
)
def test_what_cannot_be_exported_is_refused(cli, tmp_path, arguments, said):
    result = cli("export", *arguments)
    assert (result.code, said in result.err, list(tmp_path.iterdir())) == (2, True, []), result.err
