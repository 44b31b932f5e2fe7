"""The functions of PJRT's C API that package xla calls, on jaxlib's client for CPUs. See jaxlib.c.

Each gets the fields of its struct as 64-bit words, after the size and the extension.
"""

import ctypes
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.extend
import ml_dtypes
import numpy as np
from jaxlib import xla_client

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
CLIENT = jax.extend.backend.get_backend()
DEVICE = CLIENT.devices()[0]
DTYPES = {1: np.bool_, 2: np.int8, 4: np.int32, 5: np.int64, 6: np.uint8, 10: np.float16, 11: np.float32, 12: np.float64,
          13: ml_dtypes.bfloat16}
NAME = ctypes.create_string_buffer(b"jaxlib")
ONE = ctypes.c_uint64(1)  # the handle of all that needs none

Words = Any  # a ctypes array
Function = Callable[[Words], None]

objects: dict[int, Any] = {}
handles = itertools.count(2)
table = (ctypes.c_uint64 * 128)()
table[0] = ctypes.sizeof(table)
TABLE = ctypes.addressof(table)
callbacks: list[object] = []  # kept from the collector


def words(address: int, count: int) -> Words:
    return (ctypes.c_uint64 * count).from_address(address)


def keep(value: Any) -> int:
    handle = next(handles)
    objects[handle] = value
    return handle


def at(*positions: int) -> Callable[[Function], Function]:
    """Puts a function in the table."""

    def enter(function: Function) -> Function:
        def called(args: int) -> int:
            try:
                function(words(args + 16, 16))
            except Exception as e:
                return keep(ctypes.create_string_buffer(str(e).encode()))
            return 0

        callback = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)(called)
        callbacks.append(callback)
        for position in positions:
            table[5 + position] = ctypes.cast(callback, ctypes.c_void_p).value or 0
        return function

    return enter


@at(3, 5, 8, 31, 40)
def nothing(_: Words) -> None:
    """All work is done before its call returns, so events are ready."""


@at(0, 50, 58)
def destroy(f: Words) -> None:
    del objects[f[0]]


@at(1)
def error_message(f: Words) -> None:
    f[1], f[2] = ctypes.addressof(objects[f[0]]), len(objects[f[0]].value)


@at(2)
def error_code(f: Words) -> None:
    f[1] = 8 if b"RESOURCE_EXHAUSTED" in objects[f[0]].value else 13


@at(10)
def create_client(f: Words) -> None:
    f[6] = 1


@at(12, 26)
def name(f: Words) -> None:
    f[1], f[2] = ctypes.addressof(NAME), len(NAME.value)


@at(16)
def devices(f: Words) -> None:
    f[1], f[2] = ctypes.addressof(ONE), 1


@at(29, 51, 72)
def itself(f: Words) -> None:
    f[1] = f[0]


@at(20)
def compile_program(f: Words) -> None:
    code, options = words(f[1] + 16, 2), xla_client.CompileOptions.ParseFromString(ctypes.string_at(f[2], f[3]))
    options.compile_portable_executable = False  # which jaxlib cannot run
    f[4] = keep(CLIENT.compile_and_load(ctypes.string_at(code[0], code[1]), xla_client.DeviceList((DEVICE,)), options))


@at(96)
def working_memory(f: Words) -> None:
    f[5] = objects[f[0]].get_compiled_memory_stats().temp_size_in_bytes


@at(22)
def upload(f: Words) -> None:
    value = np.empty(words(f[3], f[4])[:], DTYPES[f[2] & 0xFFFFFFFF])
    ctypes.memmove(value.ctypes.data, f[1], value.nbytes)
    f[12] = keep(jax.device_put(value, DEVICE, may_alias=False))


@at(70)
def fetch(f: Words) -> None:
    # A view of the buffer's own memory would keep it from being donated.
    value = np.array(objects[f[0]], order="C").tobytes()
    if len(value) != f[3]:
        raise ValueError(f"the buffer has {len(value)} bytes, and not {f[3]}")
    ctypes.memmove(f[2], value, len(value))


@at(55)
def execute(f: Words) -> None:
    args = [objects[handle] for handle in words(words(f[2], 1)[0], f[4])]
    results = objects[f[0]].execute(args)
    words(words(f[5], 1)[0], len(results))[:] = [keep(result) for result in results]


@at(68)
def is_deleted(f: Words) -> None:
    f[1] = objects[f[0]].is_deleted()


@at(34)
def bytes_in_use(f: Words) -> None:
    f[1] = sum(b.nbytes for b in list(objects.values()) if isinstance(b, jax.Array) and not b.is_deleted())
