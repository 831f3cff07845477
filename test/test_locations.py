"""Where the cache is."""

import os
from pathlib import Path

from stride_ros.locations import cache_folder


def test_a_user_with_no_home_and_no_account_still_has_a_cache_folder(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "/home/ada")
    assert cache_folder() == Path("/home/ada/.cache/stride_ros")
    monkeypatch.delenv("HOME")
    monkeypatch.setattr(os, "getuid", lambda: 1_000_650_000)
    assert cache_folder() == Path("/.cache/stride_ros")
