"""The baseline planner: roboplan's RRT-Connect, shortcutting and TOPP-RA, on Stride's robot model."""

from __future__ import annotations

from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pinocchio as pin
import trimesh
import yaml
from roboplan import core, rrt, toppra
from trimesh.exchange.stl import export_stl

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import Unsupported
from stride_ros.scene.shapes import Box, Cylinder, Sphere
from stride_ros.trajectory.trajectory import Trajectory

STEP = 0.005  # rad between collision checks: coarser ones let paths cut through thin shelves
_GROUP = "arm"


def plan(cell: Workcell, goal: Floats, timeout: float, seed: int) -> tuple[float, Trajectory | None]:
    """Plan with roboplan. Returns the time taken, without building its scene, and the trajectory or None."""
    with TemporaryDirectory() as folder:
        world = _world(cell, Path(folder))
    names, joints = list(cell.start.robot.joint_names), cell.space.arm.joints
    start, goal = np.clip([cell.start.q, goal], joints["lower"], joints["upper"])
    ends = core.JointConfiguration(names, start), core.JointConfiguration(names, goal)
    options = rrt.RRTOptions(group_name=_GROUP, rrt_connect=True, max_nodes=10**5)
    options.collision_check_step_size, options.max_planning_time = STEP, timeout
    search, timer = rrt.RRT(world, options), toppra.PathParameterizerTOPPRA(world, _GROUP)
    search.setRngSeed(seed + 1)
    cutter = core.PathShortcutter(world, core.PathShortcuttingOptions(group_name=_GROUP, max_step_size=STEP))
    blending = toppra.TOPPRAOptions(mode=toppra.SplineFittingMode.LinearBlend, max_adaptive_step_size=STEP)
    began = perf_counter()
    try:
        motion = timer.generate(cutter.shortcut(search.plan(*ends)), blending)
    except RuntimeError:
        return perf_counter() - began, None
    seconds, rows = perf_counter() - began, (motion.positions, motion.velocities, motion.accelerations)
    kept = np.diff(motion.times, append=np.inf) > 1e-6  # Its last point can repeat the time before.
    return seconds, Trajectory(tuple(names), *(np.array(row)[kept] for row in (motion.times, *rows)))


def _world(cell: Workcell, folder: Path) -> Any:
    arm, names = cell.space.arm, cell.start.robot.joint_names
    world = core.Scene("peer", core.loadUrdfSceneDescriptionFromXml(_urdf(cell, folder), []))
    checked = {tuple(sorted(pair)) for pair in arm.pairs.tolist()}
    unchecked = (pair for pair in combinations(range(len(arm.bodies)), 2) if pair not in checked)
    world.importSrdf(
        f'<robot name="peer"><group name="{_GROUP}">'
        f'<chain base_link="frame0" tip_link="frame{len(names)}"/></group>'
        + "".join(f'<disable_collisions link1="body{a}" link2="body{b}"/>' for a, b in unchecked)
        + "</robot>"
    )
    limits = {
        n: {"max_acceleration": [a]} for n, a in zip(names, arm.joints["acceleration"].tolist(), strict=True)
    }
    (file := folder / "limits.yaml").write_text(yaml.safe_dump({"joint_limits": limits}))
    world.importJointLimitsFromConfig(core.loadJointLimitsConfig(str(file)))
    for number, shape in enumerate(cell.shapes):
        match shape:
            case Box():
                add, solid = world.addBoxGeometry, core.Box(*shape.size)
            case Sphere():
                add, solid = world.addSphereGeometry, core.Sphere(shape.radius)
            case Cylinder():
                add, solid = world.addCylinderGeometry, core.Cylinder(shape.radius, shape.height)
            case _:
                raise Unsupported(
                    f"the peer takes boxes, spheres and cylinders, not a {type(shape).__name__}"
                )
        add(f"shape{number}", "universe", solid, np.asfortranarray(shape.pose.matrix()), np.ones(4))
    free = [(f"shape{a}", f"shape{b}") for a, b in combinations(range(len(cell.shapes)), 2)]
    for number, name in enumerate(cell.shape_names):
        free += [
            (f"body{n}", f"shape{number}")
            for n, b in enumerate(cell.body_names)
            if cell.scene.allows(b, name)
        ]
    world.setCollisions(free, False)
    return world


def _urdf(cell: Workcell, folder: Path) -> str:
    """A URDF of the kinematic chain, with the convex hulls of the links and of any held objects."""
    robot, arm, parts = cell.start.robot, cell.space.arm, ['<link name="frame0"/>']
    for n, (name, joint, origin) in enumerate(zip(robot.joint_names, arm.joints, robot.origins, strict=True)):
        xyz, rpy = (" ".join(map(str, v)) for v in (origin[:3, 3], pin.rpy.matrixToRpy(origin[:3, :3])))
        limit = " ".join(f'{key}="{joint[key]}"' for key in ("lower", "upper", "velocity"))
        kind = "prismatic" if joint["prismatic"] else "revolute"
        parts.append(
            f'<link name="frame{n + 1}"/><joint name="{name}" type="{kind}">'
            f'<parent link="frame{joint["parent"]}"/><child link="frame{n + 1}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/>'
            f'<axis xyz="0 0 1"/><limit {limit} effort="1"/></joint>'
        )
    for n, body in enumerate(arm.bodies):
        corners = (arm.vertices[part["first"] : part["last"]] for part in arm.parts[arm.parts["body"] == n])
        hulls = [trimesh.convex.convex_hull(blocks.swapaxes(1, 2).reshape(-1, 3)) for blocks in corners]
        (file := folder / f"body{n}.stl").write_bytes(export_stl(sum(hulls[1:], hulls[0])))
        parts.append(
            f'<link name="body{n}"><collision><geometry><mesh filename="{file}"/></geometry></collision>'
            f'</link><joint name="mount{n}" type="fixed">'
            f'<parent link="frame{body["frame"]}"/><child link="body{n}"/></joint>'
        )
    return f'<robot name="peer">{"".join(parts)}</robot>'
