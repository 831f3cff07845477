"""Where a sequence has got to: the arm's joints, its fingers, and what it holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState, Workcell, build_workcell
from stride_ros.errors import GraspMissed, InvalidInput, PlanningError, StartInCollision
from stride_ros.formats.files import values
from stride_ros.planning.active_arms import for_goals
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Line, PathConstraint
from stride_ros.planning.goals import Goal
from stride_ros.planning.held_meshes import wait_for_convex_parts
from stride_ros.planning.path_constraints import with_path_constraint
from stride_ros.planning.sequences.grasp_checks import sweep_contacts
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.planning.sequences.plan import GripperMove
from stride_ros.planning.sequences.steps import GraspObject, MoveTo, ReleaseObject, SequenceStep, label_of
from stride_ros.planning.states import check_start
from stride_ros.planning.tool_moves import link_of
from stride_ros.scene.editing import with_joints
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape

_REACH = 0.02  # m between the hand and an object, beyond which it cannot be grasped


def goals_of(step: MoveTo) -> Sequence[Goal]:
    """A move's alternatives. A `Line` is not one."""
    return (
        step.goal if isinstance(step.goal, Sequence) else () if isinstance(step.goal, Line) else (step.goal,)
    )


@contextmanager
def blaming(steps: Sequence[SequenceStep], number: int) -> Iterator[None]:
    """Put a step's number and name into any error that names none yet."""
    try:
        yield
    except PlanningError as error:
        if error.step is None:
            error.step, error.step_name = number, label_of(steps[number])
        raise


@dataclass(frozen=True, eq=False)
class SequenceState:
    """The arm at rest between two steps.

    Attributes:
        cell: At the arm's full limits. Its scene has all that is held, and no obstacle that a link places.
        kept: The last move's path constraint and its rows. An `Upright` that goes on keeps its reference.
    """

    cell: Workcell
    kept: tuple[PathConstraint, Workcell] | None = None

    @classmethod
    def first(cls, cell: Workcell) -> SequenceState:
        """The state at a cell's start."""
        scene, robot = cell.scene, cell.start.robot
        carried = {item.name for item in cell.held}
        if not carried and not any(item.frame for item in scene.obstacles):
            return cls(cell)
        shapes: dict[str, list[Shape]] = {}
        for name, shape in zip(cell.shape_names, cell.shapes, strict=True):
            shapes.setdefault(name, []).append(shape)
        obstacles = [
            Obstacle(item.name, shapes[item.name]) if item.frame else item
            for item in scene.obstacles
            if item.name not in carried
        ]
        frames = {name: pose for name, pose in scene.frames.items() if name not in cell.held_frames}
        anchored = {**scene.anchored_frames, **cell.held_frames}
        scene = replace(scene, obstacles=obstacles, held=cell.held, frames=frames, anchored_frames=anchored)
        return cls(build_workcell(robot, scene, cls(cell).scene.joints))

    @property
    def q(self) -> Floats:
        return np.array(self.cell.start.q)

    @property
    def scene(self) -> Scene:
        """The scene with every joint as it is now."""
        state = self.cell.start
        names = (*state.robot.joint_names, *state.robot.other_joints)
        return with_joints(self.cell.scene, dict(zip(names, state.q + state.others, strict=True)))

    def moved(self, q: Floats, step: MoveTo | None = None, cell: Workcell | None = None) -> SequenceState:
        """The state at other joint positions, where a step has taken the arm in the cell `cell`."""
        start, space = self.cell.start, self.cell.space
        if len(space.supports):
            space = space._replace(supports=space.supports[:0])
        there = replace(
            self.cell, space=space, start=RobotState(start.robot, tuple(q.tolist()), start.others)
        )
        return SequenceState(there.resting_at(q), (step.keep, cell) if step and step.keep and cell else None)

    def cell_for(self, step: MoveTo) -> Workcell:
        """The cell with a move's limits and path constraint."""
        cell = for_goals(
            self.cell.slowed(step.velocity_scale, step.acceleration_scale), goals_of(step), step.group
        )
        if step.speed:
            cell = cell.capped(step.speed, step.speed_limited_link or next(map(link_of, goals_of(step)), ""))
        if self.kept and (step.keep, cell.tools) == (self.kept[0], self.kept[1].tools):
            return replace(cell, space=cell.space._replace(orientations=self.kept[1].space.orientations))
        cell = with_path_constraint(cell, step.keep)
        if step.keep:
            check_start(cell)
        return cell

    def gripped(self, step: GraspObject | ReleaseObject, clock: Clock) -> tuple[GripperMove, SequenceState]:
        """The gripper's move, and the state that it leaves."""
        robot, scene = self.cell.start.robot, self.scene
        gripper = GripperModel(robot, step.tool)
        if gripper.widest and (step.width or 0) > gripper.widest:
            raise values.wrong("width", f"at most {gripper.widest:g} m", step.width)
        if isinstance(step, ReleaseObject):
            if gripper.load(scene) and gripper.widest and step.width and step.width <= gripper.gap(scene):
                raise values.wrong(
                    "width", f"more than the {gripper.gap(scene):g} m of the grasp", step.width
                )
            move = gripper.open(scene, step.width)
        else:
            if load := gripper.load(scene):
                raise InvalidInput(f"the tool holds {load[0].name!r} already; release it first")
            if gripper.widest and step.width >= gripper.gap(scene):
                raise InvalidInput(f"the fingers are only {gripper.gap(scene):.4f} m apart; open them first")
            if gripper.widest and not step.width:
                raise values.wrong("width", "the object's, above 0 m", step.width)
            names = step.object_id, *step.riders
            wait_for_convex_parts(scene, [HeldObject(name, gripper.tool) for name in names], clock)
            move = gripper.grasp(scene, step.object_id, step.width, step.force, step.mass, step.riders)
        cell = build_workcell(robot, move.after, move.after.joints)
        if isinstance(step, GraspObject):
            _check_within_reach(cell, step.object_id, gripper.tool)
        try:
            check_start(cell)
        except StartInCollision as error:
            text = "once the fingers have moved, {} collides with {}".format(*error.pair)
            raise StartInCollision(text, error.pair) from None
        _check_sweep(gripper, move)
        return move, SequenceState(cell)


def _check_sweep(gripper: GripperModel, move: GripperMove) -> None:
    """Raise `StartInCollision` if a finger meets an obstacle between its two places."""
    scene = move.before if move.command == "open" else move.after
    # The load stays where it is, and has been checked there.
    scene = replace(scene, held=[item for item in scene.held if item not in gripper.load(scene)])
    gaps = gripper.gap(move.before), gripper.gap(move.after)
    if pair := next((pair for _, pair in sweep_contacts(gripper, scene, scene.joints, *gaps, False)), None):
        raise StartInCollision("as the fingers move, {} meets {}".format(*pair), pair)


def _check_within_reach(cell: Workcell, name: str, tool: str) -> None:
    """Raise `GraspMissed` if even the bounding spheres of a held object are far from the hand's."""
    parts, (frame, placement) = cell.space.arm.parts, cell.mount(tool)
    own = parts["body"] == cell.body_names.index(name)
    hand = parts[
        (parts["frame"] == frame)
        & (parts["body"] >= 0)
        & (parts["body"] < len(cell.body_names) - len(cell.held))
    ]
    centres, radii = np.vstack([hand["centre"], placement[:3, 3]]), np.append(hand["radius"], 0.0)
    apart = np.linalg.norm(parts["centre"][own][:, None] - centres, axis=2)
    if (gap := (apart - radii - parts["radius"][own][:, None]).min()) > _REACH:
        raise GraspMissed(f"{name!r} is at least {gap:.3f} m from the hand")
