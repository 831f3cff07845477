"""Put a robot and a scene together: resolve their names, and pack them for the kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.arm import Arm, build_arm
from stride_ros.collision.sliding_pairs import without_sliding_pairs
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.supports import find_supports
from stride_ros.collision.surroundings import ALL_SHAPES, PackingTerms, pack_obstacles
from stride_ros.collision.workspace import workspace_of
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.robot.kinematics import with_link_speed
from stride_ros.robot.robot import Robot
from stride_ros.scene.contacts import AllowedCollisionMatrix, SweptVolume
from stride_ros.scene.editing import frames_of
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.packed import advanced
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape, moved

_MAX_PACKED = 4


def _locate(robot: Robot, scene: Scene, name: str) -> tuple[str, Pose]:
    """As in MoveIt, an object or a fixed frame does not hide the link whose name it has."""
    return (name, IDENTITY) if name in robot.link_names else scene.locate(name)


@dataclass(frozen=True)
class RobotState:
    """Positions of the planned joints, `q`, and of the robot's other joints."""

    robot: Robot
    q: tuple[float, ...]
    others: tuple[float, ...]

    @classmethod
    def of(cls, robot: Robot, joints: Mapping[str, float]) -> RobotState:
        return cls(robot, tuple([joints[name] for name in robot.joint_names]), robot.other_positions(joints))

    def frame(self, scene: Scene, name: str, within: str = "") -> Pose:
        """A frame of the robot or the scene, as a pose in the link `within`, by default the base."""
        robot, (link, pose) = self.robot, _locate(self.robot, scene, name)
        link, within = (robot.base_frame if n in robot.base_aliases else n for n in (link, within))
        if link == within:
            return pose
        mounts = robot.posture(self.others).mounts
        if link not in mounts:
            known = [*robot.base_aliases - {""}, *mounts, *scene.frames, *scene.anchored_frames]
            raise UnknownName("frame", link, sorted(set(known)))
        rigid = mounts[link][0] == mounts[within][0]
        outer, inner = (
            mounts[n][1] if rigid else robot.link_pose(n, np.array(self.q), self.others)
            for n in (within, link)
        )
        placement = pin.SE3ToXYZQUAT(pin.SE3(outer).actInv(pin.SE3(inner)))
        return Pose(placement[:3], placement[3:]) * pose


@dataclass(frozen=True, eq=False)
class Workcell:
    """A robot in a scene, ready for the kernels, with the names that errors and pictures need.

    Attributes:
        start: The robot's state, at which frames that ride on its links were resolved.
        body_names: Those of `space.arm.bodies`: links, and then held objects.
        shape_names: The obstacle that each of `space.world.shapes` belongs to.
        shapes: The obstacles' shapes, in the base frame.
        held: The held objects, each in the frame of its link.
        held_frames: Their frames and subframes that the scene does not anchor, each as a pose in a link.
        tools: Of a robot with several arms, the tools of those that are to move, if that is known.
    """

    space: CollisionSpace
    start: RobotState
    scene: Scene
    body_names: Sequence[str]
    shape_names: Sequence[str]
    shapes: Sequence[Shape]
    held: Sequence[HeldObject]
    held_frames: Mapping[str, tuple[str, Pose]] = field(default_factory=dict)
    _found_supports: dict[bytes, Records] = field(default_factory=dict, repr=False)
    tools: tuple[str, ...] = ()

    @property
    def tool(self) -> str:
        """The link that is meant where none is named."""
        return self.tools[0] if self.tools else self.start.robot.tool_link

    def pair_names(self, part: int, other: int) -> tuple[str, str]:
        """The names of a part's body and of an `other`, as `collision.exact` numbers them."""
        shapes = len(self.shape_names)
        return self._part_name(part), self.shape_names[other] if other < shapes else self._part_name(
            other - shapes
        )

    def _part_name(self, part: int) -> str:
        parts = self.space.arm.parts
        if (body := parts["body"][part]) >= 0:
            return str(self.body_names[body])
        return self.start.robot.self_collision.capsules[part - len(parts)].name

    def mount(self, link: str) -> tuple[int, Floats]:
        """The frame of the chain that carries a link (by default the tool), and its (4, 4) pose there."""
        robot = self.start.robot
        name, pose = self.held_frames.get(link) or _locate(robot, self.scene, link or self.tool)
        mounts = robot.posture(self.start.others).mounts
        if name not in mounts:
            raise UnknownName("link", link, robot.link_names)
        return mounts[name][0], mounts[name][1] @ pose.matrix()

    def link_pose(self, link: str, q: Floats) -> Floats:
        """The (4, 4) pose in the base frame of a link that `mount` knows."""
        robot = self.start.robot
        name, pose = self.held_frames.get(link) or _locate(robot, self.scene, link or self.tool)
        return robot.link_pose(name, q, self.start.others) @ pose.matrix()

    def supports_at(self, q: Floats) -> Records:
        """Where the held objects rest on obstacles at these joint positions, as rows of `SUPPORT`."""
        first = len(self.body_names) - len(self.held)
        loads = [
            n
            for n, item in enumerate(self.held, first)
            if not (isinstance(item, SweptVolume) or item.link in self.scene.link_padding)
        ]
        if not loads:
            return self.space.supports[:0]
        # Copies of the cell share these, since on a dense cloud one search takes milliseconds.
        key = np.asarray(q, float).tobytes() + self.space.checked_pairs.tobytes()
        if (found := self._found_supports.get(key)) is None:
            rows = self.space.arm.bodies[["first_part", "last_part"]][loads].tolist()
            found = find_supports(self.space, np.concatenate([np.arange(*row) for row in rows]), q)
            if len(found):
                self._found_supports[key] = found
        return found

    def resting_at(self, *configurations: Floats) -> Workcell:
        """The same cell, in which held objects may also leave or reach what they rest on at these."""
        found = [rows for q in configurations if len(rows := self.supports_at(q))] if self.held else []
        if not found:
            return self
        return replace(
            self, space=self.space._replace(supports=np.concatenate([self.space.supports, *found]))
        )

    def allowed_pairs(self) -> Ints | None:
        """The pairs of a moving body and a shape that may touch, as `checked_pairs` bits; or None."""
        rules = self.scene.allowed_collisions
        if not (rules.allowed or rules.defaults) or set(self.space.checked_pairs.ravel().tolist()) <= {
            ALL_SHAPES
        }:
            return None
        pairs: Ints = (self.space.checked_pairs ^ ALL_SHAPES) * (self.space.arm.bodies["frame"] > 0)[:, None]
        return pairs if pairs.any() else None

    def after(self, seconds: float) -> Workcell:
        """The same cell, for a motion that starts so many seconds after the scene's instant."""
        if not self.scene.moving:
            return self
        world = self.space.world._replace(shapes=advanced(self.space.world.shapes, seconds))
        return replace(self, space=self.space._replace(world=world))

    def static(self) -> Workcell:
        """The same cell without its moving obstacles."""
        if not self.scene.moving:
            return self
        bounds = self.space.world.bounds
        world = self.space.world._replace(bounds=np.where(bounds == -np.inf, np.float32(np.inf), bounds))
        return replace(self, space=self.space._replace(world=world))

    def with_limits(self, joints: Records) -> Workcell:
        """The same cell with another table of the arm's joints."""
        return replace(self, space=self.space._replace(arm=self.space.arm._replace(joints=joints)))

    def capped(self, speed: float | None, link: str = "") -> Workcell:
        """The same cell with a top speed [m/s] for a link, by default each tool. It replaces an older cap."""
        if speed is None:
            return self
        mounts = map(self.mount, [link] if link else self.start.robot.tool_links)
        points = {frame: placement[:3, 3] for frame, placement in mounts}
        return self.with_limits(with_link_speed(self.space.arm.joints, points, speed))

    @property
    def is_capped(self) -> bool:
        """Whether `capped` has given a link a top speed."""
        return bool(min(self.space.arm.joints["link_speed"].tolist()) < np.inf)

    def slowed(self, velocity_scale: float, acceleration_scale: float) -> Workcell:
        """The same cell with the arm's limits scaled."""
        if velocity_scale == acceleration_scale == 1:
            return self
        joints = self.space.arm.joints.copy()
        joints["velocity"] *= velocity_scale
        joints["acceleration"] *= acceleration_scale
        return self.with_limits(joints)


def build_workcell(
    robot: Robot, scene: Scene, start: Mapping[str, float], held: Sequence[HeldObject] = ()
) -> Workcell:
    """Pack a robot and a scene. `start` names every planned joint, and `held` adds to the scene's objects.

    What the scene places in the frame of a link is placed at the scene's own joint positions.
    """
    for name in scene.used_frames:
        if name in robot.link_names:
            raise InvalidInput(
                f"objects are placed in {name!r}, which names both a link and a part of the scene"
            )
    state = RobotState.of(robot, start)
    placed = not _bases(robot, scene).issuperset(scene.obstacle_frames)
    scene_state = RobotState.of(robot, {**start, **scene.joints}) if placed or scene.held else None
    carried = {item.name: _in_link(item, scene, scene_state or state) for item in scene.held}
    in_scene = set(carried)
    for item in held:
        if item.shapes or item.name not in carried:
            carried[item.name] = _in_link(item, scene, state)
        else:
            carried[item.name] = _held_again(carried[item.name], item)
    loads = tuple(carried.values())
    arm, body_names = _arm(
        robot, state.others, loads, scene.allowed_collisions, tuple(sorted(scene.link_padding.items()))
    )
    terms = PackingTerms(body_names, frozenset(carried), workspace_of(robot, loads), scene.allowed_collisions)
    key = terms, scene_state if placed else None
    if (packed := scene.packed.get(key)) is None:
        if len(scene.packed) >= _MAX_PACKED:
            scene.packed.clear()
        place = partial(_placed_shapes, scene, scene_state) if placed and scene_state else None
        packed = scene.packed[key] = pack_obstacles(scene.obstacles, terms, place)
    world, shape_names, shapes, checked_pairs = packed[:4]
    space = CollisionSpace(arm, world, checked_pairs)
    frames: dict[str, tuple[str, Pose]] = {}
    for item in loads:
        frames |= _held_frames(item, scene, scene_state or state if item.name in in_scene else state)
    cell = Workcell(space, state, scene, body_names, shape_names, shapes, loads, frames)
    return cell.resting_at(np.array(state.q)) if loads else cell


def _held_frames(item: HeldObject, scene: Scene, state: RobotState) -> dict[str, tuple[str, Pose]]:
    """The scene's frames of an object go with it. If it has none, its first shape's pose is its frame."""
    poses = {item.name: item.shapes[0].pose}
    poses |= {name: state.frame(scene, name, item.link) for name in frames_of(scene.frames, [item.name])}
    return {name: (item.link, pose) for name, pose in poses.items() if name not in scene.anchored_frames}


@lru_cache(maxsize=16)
def _arm(
    robot: Robot,
    others: tuple[float, ...],
    held: tuple[HeldObject, ...],
    rules: AllowedCollisionMatrix,
    padding: tuple[tuple[str, float], ...],
) -> tuple[Arm, tuple[str, ...]]:
    for link, _ in padding:
        if link not in robot.link_names:
            raise UnknownName("padded link", link, robot.link_names)
    arm, body_names = build_arm(robot, others, held, rules, padding)
    return without_sliding_pairs(arm), body_names


def _bases(robot: Robot, scene: Scene) -> frozenset[str]:
    """The names that mean the base, less any but a link's that the scene gives to a frame of its own."""
    taken = [name for name in robot.base_aliases if name in scene.frames or name in scene.anchored_frames]
    return robot.base_aliases.difference(name for name in taken if name not in robot.link_names)


def _in_link(item: HeldObject, scene: Scene, state: RobotState) -> HeldObject:
    """A held object with its shapes in its link's frame. One without shapes takes its obstacle's."""
    links = state.robot.link_names
    for link in item.link, *item.touch_links:
        if link not in links:
            raise UnknownName("link", link, links)
    if item.name in links:
        raise InvalidInput(f"the held object {item.name!r} has the name of a link; rename it")
    shapes, frame = item.shapes, item.frame or item.link
    if not shapes:
        obstacles = {obstacle.name: obstacle for obstacle in scene.obstacles}
        if item.name not in obstacles:
            raise UnknownName("obstacle to pick up", item.name, obstacles)
        shapes, frame = obstacles[item.name].shapes, obstacles[item.name].frame
    elif frame == item.link:
        return item
    pose = state.frame(scene, frame, within=item.link)
    return HeldObject(item.name, item.link, [moved(s, pose) for s in shapes], item.touch_links, item.weight)


def _held_again(known: HeldObject, item: HeldObject) -> HeldObject:
    """Merge a request's held object with the scene's of that name. The greater weight counts."""
    if item.link != known.link:
        raise InvalidInput(f"the scene holds {item.name!r} on {known.link}, not on {item.link}")
    return HeldObject(known.name, known.link, known.shapes, known.touch_links, max(known.weight, item.weight))


def _placed_shapes(scene: Scene, state: RobotState, item: Obstacle) -> Sequence[Shape]:
    """An obstacle's shapes in the base frame."""
    if item.frame in _bases(state.robot, scene):
        return item.shapes
    pose = state.frame(scene, item.frame)
    return [moved(shape, pose) for shape in item.shapes]
