"""The lines that the planning commands print alike."""

import sys
from typing import TextIO

from stride_ros.trajectory.trajectory import Trajectory


def summary_stream(out: str | None) -> TextIO:
    """Standard output, unless --out is writing there."""
    return sys.stderr if out == "/dev/stdout" else sys.stdout


def motion_line(motion: Trajectory) -> str:
    return f"motion      {motion.duration:.3f} s, {motion.length:.2f} rad, {len(motion.times)} points"


def certified_line(clearance: float) -> str:
    return f"certified   within every limit, for a clearance of {1e3 * clearance:g} mm"
