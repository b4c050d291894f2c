"""NumPy, CuPy, PyTorch and JAX behind one face, so that a kernel is written once for all."""

import functools
import importlib
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpu_peers import Torch as TorchDevice
from timing import Array

Arrays = tuple[Array, ...]
Call = Callable[..., Arrays]

ALL = slice(None)
MULTIPLIER, LEVELS = 0x2545F4914F6CDD1D, 1 << 23  # as in known.c


@dataclass(frozen=True)
class Problem:
    """call(*inputs()) gives the outputs, and the same again unless `updated` is set."""

    call: Call
    inputs: Callable[[], Arrays]
    summed: Callable[..., Array] = lambda first, *_: first  # what the checksum is of
    # Whether each array is the transpose of lazymat's, and so has the same bytes.
    transposed: bool = False
    waits: bool = False  # for the device, after each call
    read: bool = False  # by the host, after each call
    updated: int = 0  # so many of the first outputs replace those inputs


class NumPy:
    name, module = "NumPy", "numpy"
    # Then a loop's counter is on the device, and no shape may depend on it.
    compiles = False

    def __init__(self, gpu: bool) -> None:
        self.lib: Any = importlib.import_module(self.module)
        self.version = f"{self.name}: {getattr(self.lib, '__version__', '')}"

    def arange(self, start: int, stop: int) -> Array:
        return self.lib.arange(start, stop, dtype="int64")

    def zeros(self, *shape: int, dtype: str = "float64") -> Array:
        return self.lib.zeros(shape, dtype)

    def cast(self, a: Array, dtype: str) -> Array:
        return a.astype(dtype)

    def copy(self, a: Array) -> Array:
        return a.copy()

    def identity(self, n: int, dtype: str) -> Array:
        return self.cast(self.arange(0, n)[:, None] == self.arange(0, n), dtype)

    def generate(self, count: int, at: Callable[[Array], Array], dtype: str) -> Array:
        """at(0 .. count - 1), in pieces so that its temporaries stay small."""
        values, piece = self.zeros(count, dtype=dtype), 1 << 23
        for start in range(0, count, piece):
            stop = min(start + piece, count)
            values[start:stop] = at(self.arange(start, stop))
        return values

    def known(
        self,
        low: float,
        high: float,
        shape: tuple[int, ...],
        seed: int,
        dtype: str = "float64",
        transposed: bool = False,
    ) -> Array:
        """What known_between gives in known.c, or the transpose of that."""

        def at(place: Array) -> Array:
            if len(shape) == 2 and not transposed:
                place = place // shape[1] + place % shape[1] * shape[0]
            mixed = (place + (seed << 40)) * MULTIPLIER
            level = (mixed ^ (mixed >> 32)) * MULTIPLIER >> 40 & LEVELS - 1
            gap = (high - low) / LEVELS
            return self.cast(low + gap * self.cast(level + 1, "float64"), dtype)

        return self.generate(math.prod(shape), at, dtype).reshape(shape)

    def relu(self, a: Array) -> Array:
        return self.lib.maximum(a, 0)

    def sigmoid(self, a: Array) -> Array:
        return 1 / (1 + self.lib.exp(-a))

    def softmax(self, a: Array) -> Array:
        e = self.lib.exp(a - a.max(1, keepdims=True))
        return e / e.sum(1, keepdims=True)

    def layer_norm(self, a: Array) -> Array:
        centred = a - a.mean(1, keepdims=True)
        return centred / self.lib.sqrt((centred**2).mean(1, keepdims=True) + 1e-5)

    def distances(self, a: Array, b: Array) -> Array:
        """Between rows, by the quick expansion that loses digits; squared, if that is cheaper."""
        return (a * a).sum(1)[:, None] - 2 * (a @ b.T) + (b * b).sum(1)

    def squares_of(self, distances: Array) -> Array:
        return distances

    def draw(self, like: Array, count: Array) -> Array:
        """Uniform numbers. `count` says how many draws came before, for JAX."""
        return self.lib.random.random(like.shape)

    def put(self, a: Array, index: Any, value: Any) -> Array:
        """a[index] = value, in place where the library allows it."""
        a[index] = value
        return a

    def add(self, a: Array, index: Any, value: Array) -> Array:
        view = a[index]
        view += value
        return a

    def line(self, a: Array, axis: int, k: Any) -> Array:
        """Row or column k, for a loop's counter k, with all the dimensions of a."""
        return a[(ALL,) * axis + (slice(k, k + 1),)]

    def put_line(self, a: Array, axis: int, k: Any, value: Array) -> Array:
        return self.put(a, (ALL,) * axis + (slice(k, k + 1),), value)

    def fuse(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Marks a function without loops as one unit for torch.compile."""
        return function

    def loop(self, count: int, step: Call, *state: Array) -> Arrays:
        for k in range(count):
            state = step(k, *state)
        return state

    def staged(self, function: Callable[..., Any], donated: int = 0) -> Any:
        """Marks a whole call as one unit for JAX."""
        return function

    def rehearse(self, inputs: Any, call: Any, checksum: Any) -> None:
        """Compiles what these staged functions need."""
        checksum(*call(*inputs()))

    def captured(self, call: Call, arrays: Arrays) -> Call:
        """A stand-in for the call on these arrays."""
        return call

    def wait(self, arrays: Arrays) -> None:
        pass

    def release(self) -> None:
        pass


class CuPy(NumPy):
    name, module = "CuPy", "cupy"

    def draw(self, like: Array, count: Array) -> Array:
        return self.lib.random.random(like.shape, like.dtype)

    def wait(self, arrays: Arrays) -> None:
        self.lib.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.lib.get_default_memory_pool().free_all_blocks()


class Torch(NumPy):
    name, module = "PyTorch eager", "torch"

    def __init__(self, gpu: bool) -> None:
        # Several processes compile side by side, each a few kernels at a time.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        self.on = TorchDevice(gpu)
        self.lib, self.version = self.on.torch, self.on.version
        self.lib.set_float32_matmul_precision("highest")

    def arange(self, start: int, stop: int) -> Array:
        return self.lib.arange(start, stop, device=self.on.device)

    def zeros(self, *shape: int, dtype: str = "float64") -> Array:
        kind = getattr(self.lib, dtype)
        return self.lib.zeros(shape, dtype=kind, device=self.on.device)

    def cast(self, a: Array, dtype: str) -> Array:
        return a.to(getattr(self.lib, dtype))

    def copy(self, a: Array) -> Array:
        return a.clone()

    def relu(self, a: Array) -> Array:
        return a.relu()

    def sigmoid(self, a: Array) -> Array:
        return a.sigmoid()

    def softmax(self, a: Array) -> Array:
        return a.softmax(1)

    def layer_norm(self, a: Array) -> Array:
        return self.lib.nn.functional.layer_norm(a, a.shape[1:])

    def distances(self, a: Array, b: Array) -> Array:
        return self.lib.cdist(a, b)

    def squares_of(self, distances: Array) -> Array:
        return distances**2

    def draw(self, like: Array, count: Array) -> Array:
        return self.lib.rand_like(like)

    def put(self, a: Array, index: Any, value: Any) -> Array:
        if isinstance(value, float):
            a[index].fill_(value)  # an assignment would make a tensor on the host
        else:
            a[index] = value
        return a

    def wait(self, arrays: Arrays) -> None:
        self.on.sync()

    def release(self) -> None:
        self.lib.cuda.empty_cache()


class CompiledTorch(Torch):
    """Compiles the body of each loop, and replays the whole call as one CUDA graph."""

    name, compiles = "torch.compile + graph", True

    def __init__(self, gpu: bool) -> None:
        super().__init__(gpu)
        self.counters: Arrays = ()

    def distances(self, a: Array, b: Array) -> Array:
        return ((a[:, None] - b) ** 2).sum(2)

    def squares_of(self, distances: Array) -> Array:
        return distances

    def line(self, a: Array, axis: int, k: Any) -> Array:
        return a.index_select(axis, k)

    def put_line(self, a: Array, axis: int, k: Any, value: Array) -> Array:
        return a.index_copy_(axis, k, value)

    def fuse(self, function: Callable[..., Any]) -> Any:
        return self.lib.compile(function, dynamic=False, fullgraph=True)

    def loop(self, count: int, step: Call, *state: Array) -> Arrays:
        if len(self.counters) < count:
            # 16 bytes apart, because compiled code copies an argument that is not aligned so.
            self.counters = self.arange(0, count)[:, None].repeat(1, 2)[:, :1].unbind()
        for k in self.counters[:count]:
            state = step(k, *state)
        return state

    def captured(self, call: Call, arrays: Arrays) -> Call:
        if self.on.device != "cuda":
            return call
        replay, outputs = self.on.graphed(functools.partial(call, *arrays), 1)

        def replayed(*_: Array) -> Arrays:
            replay()
            return outputs  # type: ignore[no-any-return]

        return replayed


class Jax(NumPy):
    name, module, compiles = "JAX", "jax.numpy", True

    def __init__(self, gpu: bool) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        os.environ.setdefault("XLA_PYTHON_CLIENT_ALLOCATOR", "default")
        if not gpu:
            os.environ["JAX_PLATFORMS"] = "cpu"
            if threads := os.environ.get("OMP_NUM_THREADS"):  # XLA goes by the cores
                os.environ["NPROC"] = threads
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.jax.devices("gpu" if gpu else "cpu")  # raises if there is none
        super().__init__(gpu)
        self.version = f"JAX: {self.jax.__version__}"

    def generate(self, count: int, at: Callable[[Array], Array], dtype: str) -> Array:
        return at(self.arange(0, count))

    def sigmoid(self, a: Array) -> Array:
        return self.jax.nn.sigmoid(a)

    def softmax(self, a: Array) -> Array:
        return self.jax.nn.softmax(a, 1)

    def draw(self, like: Array, count: Array) -> Array:
        return self.jax.random.uniform(
            self.jax.random.key(count), like.shape, like.dtype
        )

    def put(self, a: Array, index: Any, value: Any) -> Array:
        """Slices become dynamic_update_slice, which XLA does in place, and never a scatter."""
        if index is ...:
            return value
        shape = a[index].shape
        index = index if isinstance(index, tuple) else (index,)
        corner = [
            s.indices(n)[0] if isinstance(s, slice) else s % n
            for s, n in zip(index, a.shape)
        ]
        sizes = iter(shape)
        window = [next(sizes) if isinstance(s, slice) else 1 for s in index]
        block = self.lib.broadcast_to(self.lib.asarray(value, a.dtype), shape)
        return self.jax.lax.dynamic_update_slice(a, block.reshape(window), corner)

    def add(self, a: Array, index: Any, value: Array) -> Array:
        return self.put(a, index, a[index] + value)

    def line(self, a: Array, axis: int, k: Any) -> Array:
        return self.jax.lax.dynamic_slice_in_dim(a, k, 1, axis)

    def put_line(self, a: Array, axis: int, k: Any, value: Array) -> Array:
        return self.jax.lax.dynamic_update_slice_in_dim(a, value, k, axis)

    def loop(self, count: int, step: Call, *state: Array) -> Arrays:
        return tuple(self.jax.lax.fori_loop(0, count, lambda k, s: step(k, *s), state))

    def staged(self, function: Callable[..., Any], donated: int = 0) -> Any:
        return self.jax.jit(function, donate_argnums=tuple(range(donated)))

    def rehearse(self, inputs: Any, call: Any, checksum: Any) -> None:
        """From shapes alone, since JAX would keep the arrays' memory."""
        shapes: Arrays = ()
        for function in (inputs, call, checksum):
            function.lower(*shapes).compile()
            shapes = self.jax.eval_shape(function, *shapes)

    def wait(self, arrays: Arrays) -> None:
        self.jax.block_until_ready(arrays)
