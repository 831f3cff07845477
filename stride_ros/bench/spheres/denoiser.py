"""The comparison models' denoiser, which is told nothing of the scene and has to learn it from the paths.

A path is its straight line plus a *bend*. The bends that avoid the spheres are a tenth as large as the lines,
so a U-Net that is given only the noisy state spends its training on the line. This one corrects the best
linear estimate of the bend, and looks that estimate's links up in a learned grid over the workspace.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from stride_ros.arrays import Floats, Records
from stride_ros.bench.spheres.unet import UNet
from stride_ros.collision.arm import Arm
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.robot.kinematics import base_frame, forward, gather, joint_twist
from stride_ros.simd.frames import place
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, spread, stack, store
from stride_ros.simd.vectors import read
from stride_ros.training.loop import has_bfloat16

_GRID, _CENTRE = 20, (0.0, 0.0, 0.33)  # cells along each side of a 2 m cube, and its centre [m]
_GRID_GAIN = 4.0  # Lets the grid learn faster than the U-Net.
_BEND = 0.2  # rad: the size of a usual bend
_TRAVEL = 2.5  # rad: a joint's usual travel


class Denoiser(nn.Module):
    """Estimates clean bends from noisy states.

    Attributes:
        filters: (steps, dof, waypoints, 2 waypoints) linear estimators of a joint's bend, from its noisy
            positions and velocities.
        errors: The root mean square error of those at each step [rad], which scales the U-Net's output.
    """

    filters: Tensor
    errors: Tensor

    def __init__(self, arm: Arm, steps: int) -> None:
        super().__init__()
        self._joints, self._bodies, dof = arm.joints, arm.bodies[arm.bodies["frame"] > 1], len(arm.joints)
        self.register_buffer("filters", torch.zeros(steps, dof, CONTROL_POINTS, 2 * CONTROL_POINTS))
        self.register_buffer("errors", torch.ones(steps))
        self.grid = nn.Parameter(0.02 * torch.randn(1, 4, _GRID, _GRID, _GRID))
        self.unet = UNet(5 * dof + 4 * len(self._bodies), dof, CONTROL_POINTS, steps)

    def forward(self, lines: Tensor, offsets: Tensor, step: Tensor) -> Tensor:
        """The bends [rad] of `lines`, whose states are `offsets` from those that the lines would have."""
        by_joint = torch.cat(offsets.chunk(2, dim=-1), dim=1).transpose(1, 2)
        linear = (self.filters[step] * by_joint[:, :, None]).sum(dim=-1).transpose(1, 2)
        paths, travel = lines + linear, (lines[:, -1:] - lines[:, :1]).expand_as(lines)
        seen, torques = self._look_up(paths)
        inputs = torch.cat(
            [paths.cos(), paths.sin(), linear / _BEND, travel / _TRAVEL, seen, torques], dim=-1
        )
        with torch.autocast(lines.device.type, torch.bfloat16, enabled=self.training and has_bfloat16(lines)):
            correction = self.unet(inputs, step)
        bends: Tensor = linear + self.errors[step, None, None] * (correction + torques)
        return bends

    def _look_up(self, paths: Tensor) -> tuple[Tensor, Tensor]:
        """Each link's place and first feature, and the torques that the other three exert as a force."""
        rows = paths.flatten(0, 1).cpu().double().numpy()
        kinematics = torch.from_numpy(_centres_and_jacobians(self._joints, self._bodies, rows))
        kinematics = kinematics.to(paths.device).view(-1, 3, len(self._bodies), len(rows))
        centres, jacobians = kinematics[0] - paths.new_tensor(_CENTRE)[:, None, None], kinematics[1:]
        features = nn.functional.grid_sample(
            _GRID_GAIN * self.grid, centres.permute(1, 2, 0)[None, None], "bilinear", "border", True
        )[0, :, 0]
        seen = torch.cat([2 * centres, features[:1]]).flatten(0, 1)
        torques = (jacobians * features[1:]).sum(dim=(1, 2))
        return seen.T.reshape(*paths.shape[:2], -1), torques.T.reshape(paths.shape)


@kernel
def _centres_and_jacobians(joints: Records, bodies: Records, rows: Floats) -> Floats:
    """The bodies' centres, then their velocities for each joint, with a column for each of 16 n rows."""
    count = len(bodies)
    found = np.zeros(((1 + len(joints)) * 3 * count, len(rows)), np.float32)
    q, frames = stack(spread(0.0), len(joints)), stack(base_frame(), len(joints) + 1)
    for first in range(0, len(rows), WIDTH):
        gather(rows, first, q)
        forward(joints, q, frames)
        for b in range(count):
            centre = place(frames[bodies[b].frame], read(bodies[b].centre, 0))
            for j in range(bodies[b].frame + 1):
                value = joint_twist(False, frames[j], centre)[0] if j else centre
                store(value.x, found, 3 * j * count + b, first)
                store(value.y, found, (3 * j + 1) * count + b, first)
                store(value.z, found, (3 * j + 2) * count + b, first)
    return found
