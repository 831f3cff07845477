"""Which parts of a robot must keep clear of each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress, product

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.robot.srdf import Srdf
from stride_ros.formats.robot.urdf import Urdf
from stride_ros.robot.built_in import RecognisedArm
from stride_ros.robot.capsules import Capsule, distinct
from stride_ros.robot.chain import KinematicChain
from stride_ros.robot.geometry import LinkGeometry
from stride_ros.robot.swept_volumes import out_of_reach

Pair = tuple[str, str]


@dataclass(frozen=True)
class SelfCollision:
    """A robot's self-collision model. In each pair, the one nearer the base comes first.

    Attributes:
        link_pairs: The links that must not touch.
        mandatory_pairs: Those of `link_pairs` that no scene can allow: a built-in arm's own links, and links
            that the SRDF exempts wrongly. MoveIt's scenes repeat the SRDF's disabled pairs.
        capsules: The shapes of the arm's self-collision reflex. They count only against each other.
        capsule_pairs: Indices of the capsules whose overlap stops the arm.
    """

    link_pairs: tuple[Pair, ...]
    mandatory_pairs: frozenset[Pair]
    capsules: tuple[Capsule, ...]
    capsule_pairs: tuple[tuple[int, int], ...]

    def insisting_on(self, pairs: Sequence[Pair]) -> SelfCollision:
        """The model with more link pairs, which no scene can allow."""
        mandatory = self.mandatory_pairs.union(pairs)
        return replace(self, link_pairs=(*self.link_pairs, *pairs), mandatory_pairs=mandatory)


class PairFinder:
    """Works out a `SelfCollision`: from the geometry for a recognised arm, and otherwise from the SRDF.

    `geometry` runs from the base to the tip, and `ranges` (dof, 2) are the planned joints' bounds.
    """

    def __init__(
        self,
        urdf: Urdf,
        srdf: Srdf | None,
        chain: KinematicChain,
        ranges: Floats,
        geometry: Mapping[str, LinkGeometry],
        arms: Sequence[RecognisedArm],
    ) -> None:
        self._urdf, self._srdf, self._chain, self._ranges = urdf, srdf, chain, ranges
        self._geometry, self._arms = geometry, arms
        self._frames = chain.frames
        self._arm_links = [set(arm.links.values()) for arm in arms]
        self._own_links = set[str]().union(*self._arm_links)
        self._own_joints = {joint for arm in arms for joint in arm.joints}
        self._occupied = {self._frames[link] for link in geometry}

    def self_collision(self, declared: Mapping[str, Sequence[Capsule]]) -> SelfCollision:
        """`declared` holds the capsules of the URDF's `_sc` links."""
        pairs = [pair for pair in combinations(self._geometry, 2) if self._is_checked(*pair)]
        apart = self._always_apart([pair for pair in pairs if self._crosses_arm(*pair)])
        pairs = [pair for pair in pairs if pair not in apart]
        mandatory = frozenset(pair for pair in pairs if self._on_one_arm(*pair))
        return SelfCollision(tuple(pairs), mandatory, *self._capsules(declared, set(pairs)))

    def _joints_between(self, near: str, far: str) -> list[int]:
        return self._chain.joints_between(self._frames[near], self._frames[far])

    def _on_one_arm(self, near: str, far: str) -> bool:
        """Whether both are the own links of the same recognised arm."""
        return any(near in links and far in links for links in self._arm_links)

    def _crosses_arm(self, near: str, far: str) -> bool:
        """Whether a joint of a recognised arm lies between two links."""
        return any(self._chain.joints[j] in self._own_joints for j in self._joints_between(near, far))

    def _is_checked(self, near: str, far: str) -> bool:
        pair, srdf = frozenset((near, far)), self._srdf
        steps = sum(joint + 1 in self._occupied for joint in self._joints_between(near, far))
        if not self._crosses_arm(near, far):
            return steps >= 1 and pair not in srdf.disabled_pairs if srdf else steps >= 2
        if any(pair == {joint.parent, joint.child} for joint in self._urdf.joints.values()):
            return False
        if not srdf or self._on_one_arm(near, far) or pair not in srdf.disabled_pairs:
            return True
        # Of a link that was added to the arm, the SRDF may know that it can touch without harm.
        return steps >= 2 and pair in srdf.never_pairs

    def _always_apart(self, pairs: Sequence[Pair]) -> set[Pair]:
        if not pairs:
            return set()
        urdf, chain, bodies = self._urdf, self._chain, {}
        strokes = np.nan_to_num([urdf.bounds(joint) for joint in chain.other_joints], posinf=0, neginf=0)
        extremes = [chain.posture(tuple(ends)) for ends in strokes.reshape(-1, 2).T]
        for link, geometry in self._geometry.items():
            path = [joint for joint in urdf.movable_path_to(link) if joint not in chain.carrying_joints]
            unplanned = [urdf.joints[joint].kind for joint in path if joint in chain.other_joints]
            if unplanned in ([], ["prismatic"]):  # A finger stays within the hull of its two end positions.
                poses, corners = [each.mounts[link][1] for each in extremes], np.concatenate(geometry.hulls)
                points = np.concatenate([corners @ pose[:3, :3].T + pose[:3, 3] for pose in poses])
                bodies[link] = self._frames[link], points
        turning = [
            (near, far)
            for near, far in pairs
            if bodies.keys() >= {near, far}
            and not chain.prismatic[self._joints_between(near, far)].any()
            and ({*urdf.path_to(near)} ^ {*urdf.path_to(far)}).isdisjoint(chain.carrying_joints)
        ]
        found: set[Pair] = set()
        # Each arm is a serial chain. Two arms can nearly always meet.
        for joints in map(list, chain.branches):
            frames = [0, *(joint + 1 for joint in joints)]
            on_it = {link: (frames.index(n), points) for link, (n, points) in bodies.items() if n in frames}
            tried = [pair for pair in turning if on_it.keys() >= {*pair}]
            apart = out_of_reach(extremes[0].origins[joints], self._ranges[joints], on_it, tried)
            found.update(compress(tried, apart))
        return found

    def _capsules(
        self, declared: Mapping[str, Sequence[Capsule]], link_pairs: set[Pair]
    ) -> tuple[tuple[Capsule, ...], tuple[tuple[int, int], ...]]:
        pairs = {
            (arm.names[near], arm.names[far])
            for arm in self._arms
            for near, far in arm.model.capsule_pairs
            if near in arm.names and far in arm.names
        }
        for near, far in combinations(sorted(declared, key=self._frames.__getitem__), 2):
            pair, links = frozenset((near, far)), (near.removesuffix("_sc"), far.removesuffix("_sc"))
            # Unless the SRDF says, follow the links; but capsules that are near in the chain always overlap.
            implied = links in link_pairs and len(self._joints_between(near, far)) > 2
            if self._srdf and pair in self._srdf.disabled_pairs:
                continue
            if (self._srdf and pair in self._srdf.enabled_pairs) or (
                implied and not {*links} <= self._own_links
            ):
                pairs.add(links)
        pairs = {(near, far) for near, far in pairs if self._frames[near] < self._frames[far]}
        known = [capsule for arm in self._arms for capsule in arm.capsules()]
        given = [capsule for capsules in declared.values() for capsule in capsules]
        capsules = distinct([c for c in known + given if any(c.link in pair for pair in pairs)])
        numbered = product(enumerate(capsules), repeat=2)
        return tuple(capsules), tuple((i, j) for (i, a), (j, b) in numbered if (a.link, b.link) in pairs)
