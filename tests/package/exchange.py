"""exchange.py COPY MODEL...: lazymat opens what NumPy and safetensors write, and they open its."""

import itertools
import subprocess
import sys
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

# Each type in a file, and the type that docs/formats.md says it is read as.
TYPES = {code: "f4" for code in ("?", "u1", "i1", "u2", "i2", "f2", "f4")} | {
    code: "f8" for code in ("u4", "i4", "u8", "i8", "f8")
}
# Each shape in a file, and the matrix that it becomes.
SHAPES = {(): (1, 1), (5,): (5, 1), (3, 4): (3, 4), (2, 3, 4): (2, 12), (0, 3): (0, 3)}
NOTE = 'Größe "a\\b"\n\t𝜋'


def sample(code: str, shape: tuple[int, ...]) -> Any:
    values = np.arange(int(np.prod(shape))) + 1
    kind = np.dtype(code).kind
    values = {
        "b": values % 3 == 1,
        "u": values * 10,
        "i": 3 - 5 * values,
        "f": -values / 7,
    }[kind]
    array = values.astype(code).reshape(shape)
    if kind == "f" and array.size > 4:
        array.flat[1:5] = [np.nan, -np.inf, -0.0, np.finfo(code).smallest_subnormal]
    return array


def as_matrix(array: Any) -> Any:
    return array.astype(TYPES[array.dtype.str[1:].replace("b1", "?")]).reshape(
        SHAPES[array.shape]
    )


def copy(paths: list[str], arrays: dict[str, Any]) -> None:
    """Has lazymat copy each file to copy-FILE, and checks the elements that it saw."""
    pairs = [name for path in paths for name in (path, f"copy-{path}")]
    printed = subprocess.check_output([sys.argv[1], *pairs], encoding="utf-8")
    seen = [line.split("\t") for line in printed.splitlines()]
    assert sorted(seen) == sorted(
        [name, str(i), str(j), f"{value:.17g}"]
        for name, array in arrays.items()
        for (i, j), value in np.ndenumerate(as_matrix(array))
    )


def assert_same(name: str, got: Any, original: Any) -> None:
    want = as_matrix(original)
    assert (got.dtype, got.shape, got.tobytes()) == (
        want.dtype,
        want.shape,
        want.tobytes(),
    ), name


def exchange_npy() -> None:
    arrays = {}
    forms = itertools.product(TYPES, SHAPES, "<>", "CF")
    for k, (code, shape, byte_order, order) in enumerate(forms):
        name = f"{k}.npy"
        arrays[name] = sample(byte_order + code, shape).copy(order)
        with open(name, "wb") as file:
            np.lib.format.write_array(file, arrays[name], version=(1 + k % 3, 0))
    copy(list(arrays), arrays)
    for name, array in arrays.items():
        assert_same(name, np.load(f"copy-{name}"), array)


def exchange_safetensors() -> None:
    arrays = {
        f"é.{code} {shape}": sample(code, shape) for code in TYPES for shape in SHAPES
    }
    save_file(arrays, "all.safetensors", metadata={"note": NOTE})
    copy(["all.safetensors"], arrays)
    copies = load_file("copy-all.safetensors")
    assert copies.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_same(name, copies[name], array)
    with safe_open("copy-all.safetensors", "numpy") as file:
        assert file.metadata() == {
            "note": NOTE,
            "lazymat.kind": "copy",
            "lazymat.version": "1",
        }


def open_models(paths: list[str]) -> None:
    assert paths
    for path in paths:
        tensors = load_file(path).values()
        assert tensors and all(
            t.ndim == 2 and t.dtype in ("f4", "f8") for t in tensors
        ), path


exchange_npy()
exchange_safetensors()
open_models(sys.argv[2:])
