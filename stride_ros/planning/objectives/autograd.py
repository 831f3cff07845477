"""Objectives that are written in torch, and so bring their own gradient."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import ObjectiveFailed, Unsupported
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.scores import Score, Slope, checked_scores
from stride_ros.robot.robot import Robot

try:
    import pytorch_kinematics as pk
    import torch
except ImportError as error:
    raise Unsupported(f"an objective in torch needs {error.name}: install Stride's `torch` extra") from None


class _Tensors(Motions):
    """Motions as tensors. The tool's positions are an autograd leaf, whose gradient a kernel carries on."""

    def __init__(self, arrays: Motions) -> None:
        super().__init__(arrays.cell, torch.tensor(arrays.joints, requires_grad=torch.is_grad_enabled()))
        self._arrays = arrays

    @cached_property
    def tool_positions(self) -> torch.Tensor:
        positions = np.ascontiguousarray(self._arrays.tool_positions)
        return torch.from_numpy(positions).requires_grad_(self.joints.requires_grad)

    def link_poses(self, link: str = "") -> torch.Tensor:
        carrier, placement = self.cell.mount(link)
        chain = _chain(self.cell.start.robot, self.cell.start.others)
        frames = chain.forward_kinematics(self.joints.flatten(0, 1))
        poses: torch.Tensor = frames[str(carrier)].get_matrix() @ torch.from_numpy(placement)
        return poses.reshape(*self.joints.shape[:2], 4, 4)


@lru_cache(maxsize=4)
def _chain(robot: Robot, others: tuple[float, ...]) -> pk.Chain:
    """The arm's chain, with each link named by the number of its frame."""
    frames, origins = [pk.Frame("0", pk.Link("0"))], robot.posture(others).origins
    for name, origin, slides in zip(robot.joint_names, origins, robot.prismatic, strict=True):
        offset = pk.Transform3d(matrix=torch.from_numpy(origin)[None], dtype=torch.float64)
        joint = pk.Joint(name, offset, "prismatic" if slides else "revolute", dtype=torch.float64)
        frames.append(pk.Frame(str(len(frames)), pk.Link(str(len(frames))), joint))
        frames[robot.parents[len(frames) - 2]].add_child(frames[-1])
    return pk.Chain(frames[0], dtype=torch.float64)


def through_torch(function: Score) -> tuple[Score, Slope]:
    """Wrap a function of tensors as two of arrays: one gives its score, and one its gradient too."""

    def score(motions: Motions) -> Floats:
        with torch.no_grad():
            return _scores(function(_Tensors(motions)), motions)

    def slope(motions: Motions) -> tuple[Floats, Floats]:
        with torch.enable_grad():
            tensors = _Tensors(motions)
            found = function(tensors)
            scores = _scores(found, motions)
            if not getattr(found, "requires_grad", False):
                return scores, np.zeros_like(motions.joints)
            leaves = tensors.joints, tensors.tool_positions
            by_joints, by_tool = torch.autograd.grad(found.sum(), leaves, materialize_grads=True)
        # The root of a distance has no gradient at zero, where it needs none.
        return scores, np.nan_to_num(
            by_joints.numpy() + motions.by_joints(by_tool.numpy()), posinf=0, neginf=0
        )

    return score, slope


def _scores(found: object, motions: Motions) -> Floats:
    if not isinstance(found, torch.Tensor):
        raise ObjectiveFailed(f"an objective in torch must return a tensor, not {type(found).__name__}")
    return checked_scores(found.detach().cpu().numpy(), len(motions), "the objective", "motion")
