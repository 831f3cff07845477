"""Where the bundled data and the user's cache are."""

import os
from pathlib import Path

DATA = Path(__file__).with_name("data")


def cache_folder() -> Path:
    """The folder for compiled kernels and fitted collision models. Deleting it loses nothing."""
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stride_ros"
    except RuntimeError:  # A service's or a container's user may have neither HOME nor an account.
        return Path("/.cache/stride_ros")
