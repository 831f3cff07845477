"""How a robot stands and reaches, so that generated scenes and ends suit any arm or pair."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import build_workcell
from stride_ros.diffusion.viewpoints import Viewpoints, spheres_on
from stride_ros.planning.states import home_positions, sampling_box
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.training.scene_builder import SLIM_BASE, SceneBuilder

_SAMPLES, _KEPT, _PLACES = 2048, 128, 16
_SPAN, _SHOULDER_HEIGHT = 0.935, 0.333  # m, of the arm that the scenes are drawn for
_FINGERTIP = 0.015  # m


@dataclass(frozen=True, eq=False)
class Stance:
    """What a survey of a robot's free configurations shows.

    Attributes:
        scale: Its size, as a share of that of the arm that the scenes are drawn for.
        places: Positions of its shoulders, each (limbs, 3), with the (n, 4) balls that its body then fills.
        headings: Directions [rad] in which its hands reach far.
        free: (n, dof) configurations in which it does not touch itself.
        folded: For each limb, those in which the hand is nearest to the shoulder.
        grips: For each limb, the fingertips' pose in the tool's frame, with z along the approach.
    """

    viewpoints: Viewpoints
    scale: float
    places: list[tuple[Floats, Floats]]
    headings: Floats
    free: Floats
    folded: list[Floats]
    grips: list[Pose]

    def builder(self, random: np.random.Generator) -> SceneBuilder:
        """One whose frame lies below the shoulders, and which leaves room for the body."""
        shoulders, body = self.places[int(random.integers(len(self.places)))]
        # Real furniture is no larger about a long arm, so neither is some of this.
        scale = min(self.scale, self.scale ** random.random()) * random.uniform(0.92, 1.12)
        origin = random.dirichlet([3.0] * len(shoulders)) @ shoulders - (0, 0, scale * _SHOULDER_HEIGHT)
        columns = [scale * SLIM_BASE + (x, y, z - scale * _SHOULDER_HEIGHT, 0) for x, y, z in shoulders]
        return SceneBuilder(random, scale, Pose(origin), keep_out=np.vstack([body, *columns]))

    def reachability(self, limb: int, points: Floats) -> Floats:
        """From 1 for (n, 3) points well within a limb's reach, falling steeply towards 0 beyond it."""
        shoulders = np.array([shoulders[limb] for shoulders, _ in self.places])
        spans = np.linalg.norm(points[:, None] - shoulders, axis=2).min(axis=1) / (self.scale * _SPAN)
        shares: Floats = np.exp(-12 * np.clip(spans - 0.85, 0, 2))
        return shares


@lru_cache(maxsize=8)
def stance_of(robot: Robot) -> Stance:
    views, cell = Viewpoints.of(robot), build_workcell(robot, Scene(), home_positions(robot))
    low, high = sampling_box(cell.space.arm.joints, np.array([cell.start.q]))
    drawn = np.random.default_rng(0).uniform(low, high, (_SAMPLES, len(low)))
    gaps = clearances(cell.space, drawn, 0.01)
    free, others = drawn[gaps >= min(0.003, float(np.quantile(gaps, 0.9)))], cell.start.others
    links = {
        frame: (link, np.linalg.inv(pose)) for link, (frame, pose) in robot.posture(others).mounts.items()
    }

    def frame_pose(frame: int, q: Floats) -> Floats:
        return robot.link_pose(links[frame][0], q, others) @ links[frame][1]

    def shoulders(q: Floats) -> Floats:
        return np.array([frame_pose(limb.shoulder, q)[:3] @ (0, 0, limb.rise, 1) for limb in views.limbs])

    def body(q: Floats) -> Floats:
        frames = {0, *(j + 1 for limb in views.limbs for j in limb.joints if j + 1 < limb.shoulder)}
        placed = [(spheres_on(robot, frame), frame_pose(frame, q)) for frame in sorted(frames)]
        return np.vstack([np.c_[s[:, :3] @ pose[:3, :3].T + pose[:3, 3], s[:, 3]] for s, pose in placed])

    grips = [_grip(robot, tool) for tool in robot.tool_links]
    tips = [(tool, (*grip.position, 1)) for tool, grip in zip(robot.tool_links, grips, strict=True)]
    arms = np.array([[robot.link_pose(tool, q, others)[:3] @ tip for tool, tip in tips] for q in free])
    arms -= np.array([shoulders(q) for q in free])
    spans, together = np.linalg.norm(arms, axis=2), arms.sum(axis=1)
    farthest = together[np.argsort(-np.hypot(together[:, 0], together[:, 1]))[:_KEPT]]
    return Stance(
        views,
        max(float(np.quantile(spans, 0.97)), views.reach) / _SPAN,
        [(shoulders(q), body(q)) for q in free[:_PLACES]],
        np.arctan2(farthest[:, 1], farthest[:, 0]),
        free,
        [free[np.argsort(span)[:_KEPT]] for span in spans.T],
        grips,
    )


def _grip(robot: Robot, tool: str) -> Pose:
    """A hand approaches along its last joint's axis, whatever the axes of its tool's frame are called."""
    frame, mount = robot.posture(robot.other_positions({})).mounts[tool]
    spheres = np.vstack([spheres_on(robot, frame), [*mount[:3, 3], 0.0]])
    sign = 1.0 if spheres[:, 2].mean() >= 0 else -1.0
    tip = sign * ((sign * spheres[:, 2] + spheres[:, 3]).max() - _FINGERTIP)
    turn = pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), sign * mount[2, :3])
    return Pose(mount[2, :3] * (tip - mount[2, 3]), turn.coeffs())
