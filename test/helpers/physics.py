"""A Panda in MuJoCo under PD control, with friction and gains that the planner is not told of.

It shares no code with Stride: the bodies are the oracle's, and so is the curve through a command's points.
"""

import mujoco
import numpy as np
import pinocchio as pin
from oracle_motion import quintics

TICK, CYCLE = 0.001, 0.01
STIFFNESS = np.array([600.0, 600, 600, 600, 250, 150, 50])
DAMPING = np.array([30.0, 30, 30, 30, 10, 10, 5])


def curve_of(trajectory):
    points = np.stack([trajectory.positions, trajectory.velocities, trajectory.accelerations], axis=1)
    curve = quintics(trajectory.times, points)
    return lambda times, order=0: curve(np.clip(times, 0, trajectory.duration), order)


class PhysicalArm:
    """`untold` kg hang at the last joint's frame, unknown to the arm's gravity compensation."""

    def __init__(self, problem, seed=0, gains=1.0, untold=0.0):
        self.problem, random = problem, np.random.default_rng(seed)
        self.stiffness, self.damping = gains * STIFFNESS, gains * DAMPING
        model = pin.buildReducedModel(problem.model, [8, 9], np.r_[problem.start, problem.others])
        spec = mujoco.MjSpec()
        spec.option.timestep, spec.option.gravity, spec.compiler.balanceinertia = TICK, (0, 0, 0), True
        body = spec.worldbody
        for placement, inertia in list(zip(model.jointPlacements, model.inertias, strict=True))[1:]:
            x, y, z, w = pin.Quaternion(placement.rotation).coeffs()
            body = body.add_body(pos=placement.translation, quat=(w, x, y, z))
            body.explicitinertial, body.mass, body.ipos = True, inertia.mass, inertia.lever
            body.fullinertia = [*np.diag(inertia.inertia), *inertia.inertia[np.triu_indices(3, 1)]]
            body.add_joint(axis=(0, 0, 1))
        self._model = spec.compile()
        self._model.dof_frictionloss[:] = np.sqrt(STIFFNESS / 600) * random.uniform(0.2, 0.9, 7)
        self._model.dof_armature[:] = np.repeat([0.2, 0.07], [4, 3]) * random.uniform(0.4, 1, 7)
        self._data = mujoco.MjData(self._model)
        self._data.qpos[:], self._untold = problem.start, untold
        self.command, self.push = None, np.zeros(7)
        self.positions, self.velocities, self.jumps = [problem.start.copy()], [np.zeros(7)], np.zeros(3)
        self._curve = lambda times, order=0: np.tile(problem.start * (order == 0), (np.size(times), 1))

    @property
    def time(self):
        return TICK * (len(self.positions) - 1)

    def setpoint(self, order=0, times=None):
        times = np.atleast_1d(self.time if times is None else times)
        return self._curve(times - (self.command.start if self.command else 0), order)

    def send(self, command):
        """Replace the trajectory at once, and note how far the setpoint and its rates jump."""
        points, before = command.trajectory, [self.setpoint(order) for order in range(3)]
        assert (
            command.start <= self.time + 1e-9 and points.times[0] == 0 and np.diff(points.times).min() >= TICK
        )
        assert not points.velocities[-1].any() and not points.accelerations[-1].any()
        self.command, self._curve = command, curve_of(points)
        self.jumps = np.maximum(self.jumps, [abs(self.setpoint(n) - before[n]).max() for n in range(3)])

    def run(self, seconds):
        times, data = self.time + TICK * np.arange(round(seconds / TICK)), self._data
        for q, v in zip(self.setpoint(0, times), self.setpoint(1, times), strict=True):
            data.qfrc_applied[:] = (
                self.stiffness * (q - data.qpos) + self.damping * (v - data.qvel) + self.push
            )
            if self._untold:
                mujoco.mj_forward(self._model, data)
                point, weight = (
                    data.xpos[7] + 0.2 * data.xmat[7, 2::3],
                    np.array([0, 0, -9.81 * self._untold]),
                )
                mujoco.mj_applyFT(self._model, data, weight, np.zeros(3), point, 7, data.qfrc_applied)
            mujoco.mj_step(self._model, data)
            self.positions.append(data.qpos.copy())
            self.velocities.append(data.qvel.copy())

    def drive(self, replanner, seconds, each=None, until=None):
        """Run control cycles whose commands arrive one cycle late. Return whether the phase `until` came."""
        for _ in range(round(seconds / CYCLE)):
            if each:
                each(self.time)
            command = replanner.update(self.time, self.positions[-1], self.velocities[-1], self.setpoint()[0])
            self.run(CYCLE)
            if command:
                self.send(command)
            if replanner.status.phase == until:
                return True
        return False

    def tool(self, q=None):
        q = self.positions[-1] if q is None else q
        return self.problem.arm.link_pose("panda_hand_tcp", q, self.problem.others).translation.copy()

    def slowest(self, begin, end):
        """The least speed of the fastest joint between two times."""
        return abs(np.array(self.velocities[round(begin / TICK) : round(end / TICK)])).max(axis=1).min()

    def check(self, problem=None, since=0.0):
        """Fail if a command jumped, a speed limit was passed, or anything was touched."""
        problem = problem or self.problem
        assert (self.jumps < (1e-7, 1e-5, 1e-2)).all(), self.jumps
        assert (abs(np.array(self.velocities)) <= problem.arm.velocity).all()
        assert min(problem.gap(q, 0.01) for q in self.positions[round(since / TICK) :: 25]) > 0
