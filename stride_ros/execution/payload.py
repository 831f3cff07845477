"""Compensate for a load whose weight the arm's own gravity compensation does not know of.

Under PD effort control only the position error can hold such a load up, so the arm sags by the load's torque
over the stiffness. Raising the setpoints by as much keeps the arm on its path.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.planning.sequences.grasp_checks import finger_links
from stride_ros.robot.dynamics import GRAVITY, inverse_dynamics
from stride_ros.robot.kinematics import base_frame, forward, gather
from stride_ros.scene.scene import Scene
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, lane, spread, stack
from stride_ros.trajectory.retiming import resampled
from stride_ros.trajectory.trajectory import Trajectory

_FRICTION = 0.003  # [rad] Friction alone may leave a joint this far from its setpoint.
_SHORTEST_LEVER = 0.02  # [m] A joint with less does not tell the mass.
_CENTRE_OF_MASS = 0.1  # [m] How far a load's centre may be from where it is assumed.
_KNOT_SPACING = 0.2  # [rad]
_DIFFERENCE_STEP = 0.02  # [s]


@dataclass(frozen=True, eq=False)
class Payload:
    """The load that the setpoints have to carry.

    Attributes:
        joints: The joint table of a massless arm that holds 1 kg where the load is.
        stiffness: (dof,) P gains; infinite for an arm under position control, which does not sag.
        mass: The mass to compensate for [kg].
        unconfirmed: The part of it that the arm may turn out not to feel, and then runs high by [kg].
    """

    joints: Records
    stiffness: Floats
    mass: float = 0.0
    unconfirmed: float = 0.0

    @classmethod
    def of(cls, cell: Workcell, settings: ExecutionSettings, setpoint: Floats | None = None) -> Payload:
        """What the fingers hold, or more if the arm hangs that far below its present `setpoint`."""
        robot, q = cell.start.robot, np.array(cell.start.q)
        joints, fingers = cell.space.arm.joints.copy(), finger_links(robot)
        grasped = [
            item
            for item in cell.held
            if item.weight and (item.link == robot.tool_link or not fingers.isdisjoint(item.touch_links))
        ]
        if declared := sum(item.weight for item in grasped):
            start = dict(
                zip((*robot.joint_names, *robot.other_joints), (*q, *cell.start.others), strict=True)
            )
            loaded, bare = (build_workcell(robot, Scene(held=held), start) for held in (grasped, ()))
            joints["inertia"] = (
                loaded.space.arm.joints["inertia"] - bare.space.arm.joints["inertia"]
            ) / declared
        else:
            frame, placement = cell.mount(robot.tool_link)
            joints["inertia"] = 0
            joints["inertia"][frame - 1, :4] = 1, *placement[:3, 3]
        if not settings.stiffness:
            return cls(joints, np.full(len(q), np.inf))
        payload = cls(joints, np.array(settings.stiffness, float), declared, declared)
        if setpoint is None:
            return payload
        felt, sag = payload.felt_mass(q, setpoint), payload.sag(q)
        j = abs(sag * payload.stiffness).argmax()
        if min(felt * abs(sag[j]), (setpoint - q)[j] * np.sign(sag[j])) > declared * abs(sag[j]) + _FRICTION:
            return replace(payload, mass=felt, unconfirmed=felt - declared)
        return replace(payload, unconfirmed=max(declared - felt, 0.0))

    def sag(self, q: Floats) -> Floats:
        """Map (..., dof) positions to the setpoint less the position, for each kilogram [rad/kg]."""
        rows = np.array(q, float, order="C").reshape(-1, len(self.joints))
        return np.asarray(_gravity_torques(self.joints, rows).reshape(q.shape) / self.stiffness)

    def felt_mass(self, q: Floats, setpoint: Floats) -> float:
        """The mass that explains how far a resting arm is from its setpoint [kg].

        It is the median over the three most loaded joints, so that one which is blocked does not count.
        """
        sag = self.sag(q)
        if not sag.any():
            return 0.0
        torques = abs(sag * self.stiffness)
        telling = [j for j in np.argsort(-torques)[:3] if torques[j] > GRAVITY * _SHORTEST_LEVER]
        return max(float(np.median((setpoint - q)[telling] / sag[telling])), 0.0) if telling else 0.0

    def holding(self, q: Floats, setpoint: Floats, tolerance: float) -> Floats:
        """The setpoint that keeps a resting arm at `q`: it still carries the load, but pushes on nothing."""
        mass = self.felt_mass(q, setpoint)
        carrying = q + mass * self.sag(q)
        slack = tolerance + mass * GRAVITY * _CENTRE_OF_MASS / self.stiffness
        return np.where(abs(setpoint - carrying) <= slack, setpoint, carrying)

    def compensated(self, trajectory: Trajectory) -> Trajectory:
        """The setpoints that make the loaded arm follow a trajectory."""
        if not self.mass:
            return trajectory
        travel = abs(np.diff(trajectory.positions, axis=0)).max(axis=1)
        cuts = np.r_[0, (1 + travel // _KNOT_SPACING).cumsum()]
        times = np.interp(np.arange(cuts[-1] + 1), cuts, trajectory.times)
        dense, h = resampled(trajectory, times, times), _DIFFERENCE_STEP
        q, v, a = dense.positions, dense.velocities.copy(), dense.accelerations.copy()
        v[-1] = a[-1] = 0  # Exactly, or a controller would reject it.
        before, at, after = self.mass * self.sag(np.array([q + t * v + t * t / 2 * a for t in (-h, 0, h)]))
        rates = v + (after - before) / (2 * h), a + (after - 2 * at + before) / h**2
        return Trajectory(trajectory.joint_names, times, q + at, *rates)


@kernel
def _gravity_torques(joints: Records, q: Floats) -> Floats:
    dof, zero, result = len(joints), spread(0.0), np.empty(q.shape)
    angles, rest, torques = stack(zero, dof), stack(zero, dof), stack(zero, dof)
    frames = stack(base_frame(), dof + 1)
    for j in range(dof):
        rest[j] = zero
    for first in range(0, len(q), WIDTH):
        gather(q, first, angles)
        forward(joints, angles, frames)
        inverse_dynamics(joints, frames, rest, rest, GRAVITY, torques)
        for k in range(min(WIDTH, len(q) - first)):
            for j in range(dof):
                result[first + k, j] = lane(torques[j], k)
    return result
