"""Makes `import pinocchio` load the copy that pip installed. Importing this module does the work.

ROS packages pinocchio, eigenpy and coal too, and libfranka depends on them. A sourced shell lists those
first on `PYTHONPATH` and `LD_LIBRARY_PATH`, but they are built for NumPy 1 and crash beside NumPy 2.
"""

import ctypes
import sys
from importlib.metadata import distributions
from pathlib import Path

_OLDEST_PINOCCHIO = 4
# These have no version in their names, so the loader cannot tell them from ROS's. Dependencies come first.
_LIBRARIES = "eigenpy", "coal", "pinocchio_default", "pinocchio_collision", "pinocchio_parsers"


def _prefer_wheels() -> None:
    for wheel in distributions(name="pin"):
        folder = Path(str(wheel.locate_file("cmeel.prefix/lib")))
        if int(wheel.version.partition(".")[0]) >= _OLDEST_PINOCCHIO and folder.is_dir():
            # The loader takes a library that is already loaded before it searches LD_LIBRARY_PATH.
            for name in _LIBRARIES:
                ctypes.CDLL(str(folder / f"lib{name}.so"))
            sys.path.insert(0, str(folder / "python{}.{}/site-packages".format(*sys.version_info)))
            return


if sys.platform == "linux" and "pinocchio" not in sys.modules:
    _prefer_wheels()
