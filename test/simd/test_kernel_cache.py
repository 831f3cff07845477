"""Compiled kernels on disk, as separate processes meet them."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from importlib import import_module

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from stride_ros.simd import cache
from stride_ros.simd.jit import kernel

# The package's own __init__ is left out, as importing the planner would double each process's time.
PROGRAM = f"""
import sys, types
sys.modules["stride_ros"] = package = types.ModuleType("stride_ros")
package.__path__ = [{os.path.dirname(os.path.dirname(cache.__file__))!r}]
from stride_ros.simd.jit import kernel

@kernel
def twice(x):
    return 2 * x

print(twice(21), len(twice.stats.cache_misses))
"""


def doubled(values):
    return values[0] * 2


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache._warn_once.cache_clear()
    return tmp_path / "stride_ros/kernels"


def compiles(values=None):
    """Whether a process that had not yet loaded the kernel would have to compile it."""
    fresh, values = kernel(doubled), np.array([1.5]) if values is None else values
    assert fresh(values) == 2 * values[0]
    return bool(fresh.stats.cache_misses)


def test_of_processes_that_start_together_only_one_compiles(kernels, tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    outputs = [p.communicate() for p in [subprocess.Popen([sys.executable, program], **pipes) for _ in "ab"]]
    assert sorted(out for out, _ in outputs) == ["42 0\n", "42 1\n"]
    assert any("Compiling Stride's kernels" in errors for _, errors in outputs)


def test_a_kernel_takes_its_own_copy_of_one_that_came_from_the_cache(kernels, tmp_path):
    caller = PROGRAM.replace("print(", "@kernel\ndef more(x):\n    return twice(x) + 1\n\nprint(more(21))#")
    outputs = []
    for text in PROGRAM, caller, caller:
        (program := tmp_path / "program.py").write_text(text)
        outputs.append(subprocess.check_output([sys.executable, program], text=True))
    assert outputs == ["42 1\n", "43\n", "43\n"]


def test_each_signature_is_compiled_once_and_a_damaged_one_again(kernels):
    assert [compiles(), compiles(), compiles(np.array([4])), compiles(np.array([5]))] == [True, False] * 2
    for pattern in "*/*.nbc", "*/*.nbi":
        for file in kernels.glob(pattern):
            file.write_bytes(file.read_bytes()[:30])
        assert [compiles(), compiles()] == [True, False]


def test_a_folder_that_cannot_be_made_is_named_and_the_kernel_still_runs(kernels, caplog):
    kernels.parent.write_text("a file in the way")
    assert compiles() and compiles()
    assert caplog.text.count(f"Kernels cannot be kept in {kernels}") == 1


def test_only_folders_unused_for_a_month_are_removed(kernels):
    for name, days in ("old", 31), ("recent", 29):
        (kernels / name).mkdir(parents=True)
        os.utime(kernels / name, (time.time() - days * 86400,) * 2)
    assert compiles()
    assert not (kernels / "old").exists() and (kernels / "recent").exists()


SOURCES = {
    "__init__": "",
    "constants": """
import numpy as np
GAIN, UNUSED, TABLE, OFFSET = 2.0, 7, np.array([10.0, 20.0]), (1.0, 3.0)
""",
    "callee": """
from typing import NamedTuple
from stride_ros.simd.jit import inner, shared
from sample import constants
from sample.constants import GAIN, TABLE

class Pair(NamedTuple):
    low: float
    high: float

def unrelated():
    return 1

@shared
def table(index=0):
    return TABLE[index]

@inner
def scaled(x):
    "A docstring."
    return GAIN * x + constants.OFFSET[1]
""",
    "caller": """
from stride_ros.simd.jit import kernel
from sample.callee import scaled, table

@kernel
def total(pair):
    return scaled(pair.low) + table()
""",
}


@pytest.mark.parametrize(
    ("old", "new", "result", "compiled"),
    [
        ("= 2.0,", "= 3.0,", 313, True),
        ("[10.0", "[11.0", 214, True),
        ("3.0)", "5.0)", 215, True),
        ("index=0", "index=1", 223, True),
        ("GAIN * x", "GAIN + x", 115, True),
        ("low: float\n    high", "high: float\n    low", 213, True),
        ("A docstring.", "Another docstring.", 213, False),
        ("return 1", "# A comment.\n    return 2", 213, False),
        (", 7,", ", 8,", 213, False),
    ],
)
def test_a_kernel_is_compiled_again_when_what_it_uses_changes_and_only_then(
    kernels, tmp_path, monkeypatch, old, new, result, compiled
):
    def run(folder, old, new):
        (folder / "sample").mkdir(parents=True)
        for name, source in SOURCES.items():
            (folder / f"sample/{name}.py").write_text(source.replace(old, new))
        monkeypatch.syspath_prepend(folder)
        total, pair = import_module("sample.caller").total, import_module("sample.callee").Pair
        try:
            return total(pair(low=100.0, high=500.0)), bool(total.stats.cache_misses)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
                del sys.modules[name]

    assert run(tmp_path / "before", "", "") == (213, True)
    assert run(tmp_path / "after", old, new) == (result, compiled)


def test_the_kernels_have_the_same_fingerprints_in_every_process():
    program = """
import gc, numba, stride_ros.planning.planner
from stride_ros.simd.fingerprint import kernel_fingerprint
kernels = [o.py_func for o in gc.get_objects() if isinstance(o, numba.core.dispatcher.Dispatcher)]
print(*sorted(kernel_fingerprint(f) for f in kernels if f.__module__.startswith("stride_ros")))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second and len(set(first.split())) > 100


def test_a_child_that_is_forked_while_another_thread_compiles_can_compile(kernels):
    compiling, forking = threading.Event(), threading.Event()

    def compile_until_the_fork():
        with global_compiler_lock:
            compiling.set()
            forking.wait()

    os.register_at_fork(before=forking.set)
    threading.Thread(target=compile_until_the_fork).start()
    compiling.wait()
    (child := multiprocessing.get_context("fork").Process(target=compiles, daemon=True)).start()
    child.join(60)
    assert child.exitcode == 0
