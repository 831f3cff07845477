"""Where the bundled data and the user's own folders are."""

import os
from pathlib import Path

DATA = Path(__file__).with_name("data")


def cache_folder() -> Path:
    """The folder for compiled kernels and fitted collision models. Deleting it loses nothing."""
    return _user_folder("XDG_CACHE_HOME", ".cache")


def state_folder() -> Path:
    """The folder for what a user has made but not saved."""
    return _user_folder("XDG_STATE_HOME", ".local/state")


def _user_folder(variable: str, default: str) -> Path:
    try:
        return Path(os.environ.get(variable) or Path.home() / default) / "stride_ros"
    except RuntimeError:  # A service's or a container's user may have neither HOME nor an account.
        return Path("/", default, "stride_ros")
