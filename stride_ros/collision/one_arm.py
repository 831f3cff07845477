"""Look at one of several arms by itself."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.robot.kinematics import moving_joints


def one_arm(cell: Workcell, link: str = "", among_others: bool = True) -> Workcell:
    """The cell in which only the arm that carries a link is checked; by default, that of the tool.

    Args:
        among_others: Whether it is checked against the other arms, where they stand.
    """
    if len(cell.start.robot.arms) == 1:
        return cell
    space, arm = cell.space, cell.space.arm
    own = np.append(False, moving_joints(arm.joints, cell.mount(link)[0]))  # By frame.
    present = own | among_others | np.append(True, arm.joints["idle"])
    changes = {}
    for name, rows in ("pairs", arm.bodies), ("steered_pairs", arm.bodies), ("capsule_pairs", arm.parts):
        frames = rows["frame"][pairs := getattr(arm, name)]
        changes[name] = pairs[own[frames].any(axis=1) & present[frames].all(axis=1)]
    space = space._replace(
        arm=arm._replace(**changes),
        checked_pairs=space.checked_pairs * own[arm.bodies["frame"]][:, None],
        orientations=space.orientations[own[space.orientations["frame"]]],
    )
    return replace(cell, space=space)
