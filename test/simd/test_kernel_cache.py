"""Compiled kernels on disk, as separate processes meet them."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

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
    cache._say_once.cache_clear()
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


def test_a_change_to_a_module_that_a_kernel_imports_moves_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    (tmp_path / "stride_ros").mkdir()
    (caller := tmp_path / "caller.py").write_text("from stride_ros.callee import f\n# stride_ros.simd")
    digests = set()
    for version in 1, 2:
        (tmp_path / "stride_ros/callee.py").write_text(f"# stride_ros.simd {version}")
        cache._digest.cache_clear()
        digests.add(cache._digest(caller))
    cache._digest.cache_clear()
    assert len(digests) == 2
