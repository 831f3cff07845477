"""The settings of an obstacle map."""

from __future__ import annotations

from typing import Annotated, Literal

from stride_ros.settings import between, positive, settings

PADDING, CALIBRATION_ERROR = 0.02, 0.002  # m


@settings
class Sensing:
    """The settings of an `ObstacleMap`. Lengths are in metres.

    Attributes:
        unseen: Which of the space that no camera has seen is an obstacle: none of it (`free`), what lies
            behind seen surfaces other than the arm's (`shadows`), or all of it (`occupied`).
        shadow_depth: How far behind a surface its shadow reaches.
        padding: Points this near the arm or a held object are taken to lie on it, and so are stray points
            this near a declared object. It must cover noise, calibration error and cables.
        noise: The standard deviation of a range of 1 m. It is taken to grow with the range's square.
        overhang: How far past the arm's last joint the hand and its load can reach. Nothing beyond is kept.
        calibration_error: How far from its declared place the cameras may see a surface. A patch that stands
            out by more than this, and than its noise, is an obstacle.

    Raises:
        InvalidInput: A value is out of range.
    """

    unseen: Literal["free", "shadows", "occupied"] = "shadows"
    shadow_depth: Annotated[float, positive(100)] = 10.0
    padding: Annotated[float, positive(0.2)] = PADDING
    noise: Annotated[float, positive(0.02)] = 0.002
    overhang: Annotated[float, positive(2)] = 0.5
    calibration_error: Annotated[float, between(0, 0.04)] = CALIBRATION_ERROR
