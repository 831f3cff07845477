"""The built-in arms, and recognising one of them in someone else's URDF.

A URDF cannot hold all of an arm's limits, and published ones often lack masses or true shapes, or exceed
the hardware. An arm with the kinematics of a built-in one is therefore completed from it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import UnknownName
from stride_ros.formats.files.documents import read_text, read_yaml
from stride_ros.formats.robot.joint_limits import LimitsFile
from stride_ros.formats.robot.urdf import Urdf, parse_urdf
from stride_ros.locations import DATA
from stride_ros.robot import selection
from stride_ros.robot.capsules import Capsule
from stride_ros.robot.limits import LimitTable, combined_limits

_SAME = 5e-3  # m or rad: calibration, and a rounded right angle, move a joint by less


@dataclass(frozen=True, eq=False)
class BuiltInArm:
    """An arm that ships with Stride. Its links and joints are named `<name>_...`."""

    name: str
    urdf: Urdf
    joints: tuple[str, ...]
    limits: LimitTable
    capsules: tuple[Capsule, ...]
    capsule_pairs: tuple[tuple[str, str], ...]


def built_in_files(name: str) -> tuple[Path, Path, Path]:
    """A built-in arm's URDF, SRDF and limits. Raises `UnknownName`."""
    if name not in (names := built_in_names()):
        raise UnknownName("built-in robot", name, names)
    return DATA / f"urdf/{name}.urdf", DATA / f"urdf/{name}.srdf", DATA / f"config/{name}_joint_limits.yaml"


def built_in_names() -> list[str]:
    """The robots that ship with Stride."""
    return sorted(path.stem for path in (DATA / "urdf").glob("*.urdf"))


@cache
def _built_in_arms() -> list[BuiltInArm]:
    arms, reflexes = [], read_yaml(DATA / "config/self_collision.yaml")
    for name in built_in_names():
        urdf_path, _, limits_path = built_in_files(name)
        urdf = parse_urdf(read_text(urdf_path), str(urdf_path))
        joints = selection.planned_joints(urdf, None, None, None)
        capsules = tuple(
            Capsule(f"{name}_{link}", np.array([entry["start"], entry["end"]], float), entry["radius"])
            for link, entries in reflexes[name]["capsules"].items()
            for entry in entries
        )
        pairs = tuple(
            (f"{name}_{a}", f"{name}_{b}") for a, far in reflexes[name]["pairs"].items() for b in far
        )
        limits = combined_limits(LimitsFile(read_yaml(limits_path), str(limits_path), urdf), urdf, joints)
        arms.append(BuiltInArm(name, urdf, joints, limits, capsules, pairs))
    return arms


@dataclass(frozen=True, eq=False)
class RecognisedArm:
    """A stretch of a URDF that has the kinematics of a built-in arm.

    Attributes:
        models: The built-in arm whose joint ranges are nearest, then any that the joints are named after.
        prefix: What the URDF has in place of the first model's `<name>_`.
        names: The URDF's name for each of the first model's joints and links that it has.
    """

    urdf: Urdf
    models: tuple[BuiltInArm, ...]
    joints: tuple[str, ...]
    prefix: str
    names: Mapping[str, str]

    @property
    def model(self) -> BuiltInArm:
        return self.models[0]

    @property
    def links(self) -> dict[str, str]:
        """The part of `names` that is links."""
        return {link: self.names[link] for link in self.model.urdf.links if link in self.names}

    def limits(self) -> Iterator[LimitTable]:
        """The limits of each model, under the URDF's names."""
        for model in self.models:
            flange = self.names.get(self.model.limits.flange.link or "")
            rows = dict(zip(self.joints, model.limits.joints.values(), strict=True))
            yield LimitTable(rows, model.limits.flange._replace(link=flange))

    def capsules(self) -> list[Capsule]:
        """The model's capsules, on the URDF's links."""
        present = [capsule for capsule in self.model.capsules if capsule.link in self.names]
        return [capsule.placed(self.names[capsule.link], self.offset(capsule.link)) for capsule in present]

    def offset(self, link: str) -> Floats:
        """The (4, 4) pose of a model's link in the frame that the URDF gives the same link.

        Descriptions differ in where they put the base's frame, and in which way a finger's frame faces.
        """
        known = self.model.urdf
        first = known.joints[self.model.joints[0]]
        finger = [j for j in known.joints.values() if j.child == link and j.kind == "prismatic"]
        shared = first.child if link == first.parent else finger[0].parent if finger else link
        if shared not in self.names:
            return np.eye(4)
        there = np.linalg.inv(self.urdf.neutral_pose(self.names[link])) @ self.urdf.neutral_pose(
            self.names[shared]
        )
        pose: Floats = there @ np.linalg.inv(known.neutral_pose(shared)) @ known.neutral_pose(link)
        return pose


def recognise(urdf: Urdf) -> list[RecognisedArm]:
    """Every built-in arm in a URDF, under any names, on any mount."""
    found = []
    for last in urdf.movable:
        path = urdf.movable_path_to(urdf.joints[last].child)
        models = [arm for arm in _built_in_arms() if _same_kinematics(arm, urdf, path[-len(arm.joints) :])]
        if models:
            models.sort(key=lambda arm: _range_misfit(arm, urdf, path[-len(arm.joints) :]))
            found.append(_recognised(urdf, models, path[-len(models[0].joints) :]))
    return found


def _same_kinematics(arm: BuiltInArm, urdf: Urdf, joints: tuple[str, ...]) -> bool:
    """Where the first joint stands depends on how the arm is mounted."""

    def chain(urdf: Urdf, joints: tuple[str, ...]) -> tuple[list[str], Floats]:
        numbers = [urdf.model.getJointId(joint) for joint in joints]
        placements = np.array([urdf.model.jointPlacements[n].homogeneous for n in numbers[1:]])
        return [urdf.model.joints[n].shortname() for n in numbers], placements

    if len(joints) != len(arm.joints):
        return False
    (kinds, placements), (own_kinds, own_placements) = chain(urdf, joints), chain(arm.urdf, arm.joints)
    return kinds == own_kinds and bool(abs(placements - own_placements).max() < _SAME)


def _range_misfit(arm: BuiltInArm, urdf: Urdf, joints: tuple[str, ...]) -> float:
    own = [arm.urdf.bounds(joint) for joint in arm.joints]
    return float(abs(np.subtract(own, [urdf.bounds(joint) for joint in joints])).sum())


def _recognised(urdf: Urdf, models: list[BuiltInArm], joints: tuple[str, ...]) -> RecognisedArm:
    model, known = models[0], models[0].urdf
    prefix = joints[0].removesuffix(model.joints[0].removeprefix(f"{model.name}_"))
    names = dict(zip(model.joints, joints, strict=True))
    names |= {known.joints[own].child: urdf.joints[given].child for own, given in names.items()}
    names[known.joints[model.joints[0]].parent] = urdf.joints[joints[0]].parent
    carried = {link for link in urdf.links if joints[-1] in urdf.path_to(link)}
    for link in known.links:
        for name in prefix + link.removeprefix(f"{model.name}_"), link:
            if name in carried and model.joints[-1] in known.path_to(link):
                names.setdefault(link, name)
    named_after = [other for other in models[1:] if other.name in prefix]
    return RecognisedArm(urdf, (model, *named_after), joints, prefix, names)
