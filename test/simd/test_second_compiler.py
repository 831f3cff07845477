"""The process that compiles beside a warm-up."""

import os
import time
from unittest.mock import MagicMock

import pytest

from stride_ros.planning import warm_up_backward
from stride_ros.planning.warm_up import WARM_UP_FEATURES, SmallMotion
from stride_ros.simd.jit import kernel
from stride_ros.simd.second_compiler import second_compiler

LINGERING = """
import os, sys, time
os.symlink(str(os.getpid()), sys.argv[1])
time.sleep(600)
"""


def doubled(values):
    return 2 * values


@pytest.fixture
def note(tmp_path, monkeypatch):
    """Where the module `lingering` puts its process id."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    (tmp_path / "lingering.py").write_text(LINGERING)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "note"


def test_it_runs_from_the_first_compilation_until_the_block_ends_even_by_an_error(note):
    with pytest.raises(KeyError), second_compiler("lingering", str(note)):
        kernel(doubled)(1.0)
        while not note.is_symlink():
            time.sleep(0.01)
        os.kill(pid := int(os.readlink(note)), 0)
        raise KeyError
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_one_serves_all_who_share_the_cache_and_none_starts_for_stored_kernels(note, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", popen := MagicMock())
    with second_compiler("lingering"), second_compiler("lingering"):
        kernel(doubled)(1.0)
    assert popen.call_count == 1
    with second_compiler("lingering"):
        kernel(doubled)(1.0)
    assert popen.call_count == 1


def test_kernels_compile_although_it_cannot_start(note, monkeypatch):
    monkeypatch.setattr("sys.executable", str(note))
    with second_compiler("lingering"):
        assert kernel(doubled)(21) == 42


def test_the_warm_up_runs_backward_too(monkeypatch):
    ran, stages = [], SmallMotion.stages

    def noted(motion):
        return [lambda stage=stage: ran.append((stage(), stage.__name__)[1]) for stage in stages(motion)]

    monkeypatch.setattr(SmallMotion, "stages", noted)
    warm_up_backward.main("general", *WARM_UP_FEATURES)
    assert (ran[0], ran[-1]) == ("_sequences", "_hulls")
