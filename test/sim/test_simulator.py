"""The simulator against independent truth, and against what the real controller and driver do."""

from dataclasses import replace
from functools import cache

import numpy as np
import oracle
import pinocchio as pin
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import BPoly
from trials import LEFT, READY, changed, plan, planner

from stride_ros import JointGoal, Request, Scene
from stride_ros.errors import ControlFailed, InvalidInput
from stride_ros.robot.robot import Robot
from stride_ros.sim.faults import Faults
from stride_ros.sim.goals import GoalRejected
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.tolerances import JointTolerance, ToleranceOverrides
from stride_ros.sim.waypoints import Point, Spline, Waypoints

REST = (0.0,) * 7
NOW = 1.8e9  # [s] A wall clock's reading, with its rounding.
robot = cache(Robot.load)


def simulator(name="panda", start=READY, **options):
    return Simulator(robot(name), start, now=NOW, **options)


def way(sim, *points):
    return Waypoints(sim.robot.joint_names, points)


def move(sim, end, seconds, stamp=0.0, **overrides):
    """One quintic from rest to rest."""
    points = Point(0.0, sim.arm.position, REST, REST), Point(seconds, end, REST, REST)
    return sim.follow(way(sim, *points), stamp, ToleranceOverrides(**overrides))


def wait(sim, seconds):
    sim.advance(sim.time + seconds + 1e-5)


def record(sim, seconds, read):
    """What `read` gives after each step."""
    return np.array([wait(sim, 0.001) or read() for _ in range(round(seconds * 1000))])


def ending(sim, goal, seconds=5):
    wait(sim, seconds)
    return goal.outcome and goal.outcome[:2]


def frictionless(*arguments, **options):
    sim = simulator(*arguments, **options)
    sim.arm.friction[:] = 0
    return sim


@pytest.mark.parametrize("fields", [(1, 1, 1), (2, 2, 2), (3, 3, 3), (3, 2, 1), (1, 3, 3)])
def test_points_are_joined_by_the_fields_that_both_ends_have(fields):
    times, rows = (0.0, 0.4, 1.3), np.random.default_rng(0).normal(size=(3, 3, 7))
    points = [Point(time, *row[:count]) for time, row, count in zip(times, rows, fields, strict=True)]
    spline = Spline(points, Point(0.0, REST, REST))
    for i in range(2):
        truth = BPoly.from_derivatives(times[i : i + 2], rows[i : i + 2, : min(fields[i : i + 2])])
        for time in np.linspace(*times[i : i + 2], 7, endpoint=False):
            expected = np.array([truth.derivative(order)(time) for order in range(4)])
            assert np.array(spline.sample(time)[:4]) == pytest.approx(expected, abs=1e-8)


def test_the_motion_solves_the_equations_of_a_pd_controlled_arm():
    """An adaptive solver, with the mass matrix and Coriolis terms of the oracle's model."""
    sim, model = frictionless(), pin.Model(oracle.panda().model)
    model.gravity, data = pin.Motion.Zero(), model.createData()
    wanted = BPoly.from_derivatives([0, 2], [[READY, REST, REST], [LEFT, REST, REST]])
    stiffness, damping = np.array([[600, 600, 600, 600, 250, 150, 50], [30, 30, 30, 30, 10, 10, 5]])
    rotors = np.diag([0.06, 0.06, 0.046, 0.046, 0.02, 0.02, 0.02])

    def slope(time, state):
        q, v = state.reshape(2, 7)
        torque = stiffness * (wanted(time) - q) + damping * (wanted(time, 1) - v)
        whole = np.r_[q, 0.04, 0.04]
        mass = pin.crba(model, data, whole)[:7, :7] + rotors
        bias = pin.nonLinearEffects(model, data, whole, np.r_[v, 0, 0])[:7]
        return np.r_[v, np.linalg.solve(mass, torque - bias)]

    times = np.arange(1, 2001) / 1000
    truth = solve_ivp(slope, (0, 2), [*READY, *REST], "LSODA", times, rtol=1e-8, atol=1e-10).y[:7].T
    move(sim, LEFT, 2.0)
    assert abs(truth - wanted(times)).max() > 0.003
    assert abs(record(sim, 2.0, lambda: sim.arm.position) - truth).max() < 5e-5


@pytest.mark.parametrize("name", ["panda", "fr3"])
def test_it_settles_anywhere_and_then_bears_only_gravity(name):
    arm, rng = getattr(oracle, name)(), np.random.default_rng(1)
    lined_up = (0.0, 0.0, 0.0, -0.3, 0.0, np.pi, 0.0)
    problem = oracle.Problem(arm, Scene(), Request(READY, JointGoal(READY)))
    clear = [q for q in rng.uniform(arm.lower + 0.1, arm.upper - 0.1, (10, 7)) if problem.gap(q) > 0.015]
    for q in lined_up, *clear[:5]:
        sim = frictionless(name, q)
        goal = move(sim, np.add(q, 0.02), 0.3)
        assert (ending(sim, goal, 10), sim.resting) == (("succeeded", 0), True)
        assert sim.arm.position == pytest.approx(np.add(q, 0.02), abs=1e-5)
        gravity = pin.computeGeneralizedGravity(
            arm.model, arm.model.createData(), np.r_[sim.arm.position, 0.04, 0.04]
        )
        assert sim.arm.torque == pytest.approx(gravity[:7], abs=1e-3)
        wait(sim, 1e8)


def test_a_step_in_the_setpoint_is_legal_and_its_torque_is_rate_limited():
    sim = simulator()
    goal = sim.follow(way(sim, Point(0.0, changed(j1=0.03))))
    assert record(sim, 0.005, lambda: sim.arm.torque[0]) == pytest.approx([1, 2, 3, 4, 5])
    assert ending(sim, goal) == ("succeeded", 0)


@pytest.mark.parametrize(
    ("points", "rejected_by"),
    [
        ([], "humble jazzy"),
        ([Point(1, (), REST)], "humble jazzy"),
        ([Point(1, READY, REST[1:])], "humble jazzy"),
        ([Point(1, READY), Point(1, READY)], "humble jazzy"),
        ([Point(1, READY, (1e-6,) * 7)], "jazzy"),
        ([Point(1, READY, effort=REST)], "humble"),
        ([Point(1, (np.nan,) * 7)], ""),
        ([Point(1, (9.0,) * 7)], ""),
    ],
)
@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_which_points_are_rejected(points, rejected_by, distro):
    sim = simulator(distro=distro)
    running = move(sim, LEFT, 3.0)
    if distro in rejected_by:
        with pytest.raises(GoalRejected):
            sim.follow(way(sim, *points))
        assert ending(sim, running) == ("succeeded", 0)
    else:
        sim.follow(way(sim, *points))
        wait(sim, 3)
        assert np.isfinite(sim.arm.position).all()


def test_every_joint_must_be_named_once_in_any_order():
    sim, point = simulator(), Point(3.0, LEFT[::-1], REST)
    names = sim.robot.joint_names[::-1]
    for wrong in names[1:], (*names[1:], "elbow"), (*names[1:], names[1]):
        with pytest.raises(GoalRejected):
            sim.follow(Waypoints(wrong, [point]))
    assert ending(sim, sim.follow(Waypoints(names, [point]))) == ("succeeded", 0)
    assert sim.arm.position == pytest.approx(LEFT, abs=1e-3)


def test_stamps():
    sim, end = simulator(), changed(j1=0.04)
    with pytest.raises(GoalRejected):
        move(sim, end, 1.0, stamp=NOW - 1.1)
    move(sim, end, 1.0, stamp=NOW - 0.5)
    assert sim.controller.reference.position[0] == pytest.approx(0.02)

    sim = simulator()
    sim.follow(way(sim, Point(0.0, end), Point(1.0, READY)), stamp=NOW + 2)
    assert record(sim, 2.5, lambda: sim.controller.reference.position[0])[[499, 1999, 2499]] == pytest.approx(
        [0.01, 0.04, 0.02]
    )


def test_a_clock_that_is_set_back_only_delays_the_motion():
    sim = simulator()
    goal = move(sim, LEFT, 3.0)
    wait(sim, 1)
    sim.advance(0.0)
    assert (ending(sim, goal, 1.9), ending(sim, goal, 1)) == (None, ("succeeded", 0))


def test_efforts_are_fed_forward():
    sim, push = frictionless(), (6.0, *REST[1:])
    sim.follow(way(sim, Point(0.0, READY, effort=REST), Point(4.0, READY, effort=push)))
    wait(sim, 2)
    assert sim.arm.position[0] == pytest.approx(3 / 600, rel=0.05)


@pytest.mark.parametrize(
    ("distro", "early", "status"), [("humble", False, "canceled"), ("jazzy", True, "aborted")]
)
def test_a_new_goal_drops_the_old_at_once_and_starts_from_the_measured_state(distro, early, status):
    sim = simulator(distro=distro)
    old = move(sim, LEFT, 3.0)
    wait(sim, 0.5)
    new = sim.follow(way(sim, Point(0.0, READY, REST)), stamp=sim.time + 1)
    assert np.array(sim.controller.reference[:2]) == pytest.approx(
        np.array([sim.arm.position, sim.arm.velocity])
    )
    assert bool(ending(sim, old, 0.5)) == early
    assert (ending(sim, new), old.outcome[:2]) == (("succeeded", 0), (status, -1))


def test_a_cancel_snaps_to_the_measured_position_and_answers_code_0():
    sim = frictionless()
    goal = move(sim, changed(j1=1.6), 2.0)
    wait(sim, 1)
    sim.cancel(goal)
    where = sim.arm.position
    assert (goal.outcome[:2], sim.arm.velocity[0]) == (("canceled", 0), pytest.approx(1.5, abs=0.02))
    assert record(sim, 3, lambda: sim.arm.acceleration[0]).min() < -sim.robot.limits.acceleration[0]
    assert sim.arm.position == pytest.approx(where, abs=1e-4)


TIGHT = JointTolerance("panda_joint1", position=0.01)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, ("succeeded", 0)),
        ({"path": [TIGHT]}, ("aborted", -4)),
        ({"path": [JointTolerance("panda_joint1", velocity=0.01)]}, ("aborted", -4)),
        ({"goal": [TIGHT]}, None),
        ({"goal": [TIGHT], "goal_time": 0.5}, ("aborted", -5)),
        ({"goal": [TIGHT], "goal_time": -1.0}, None),
        ({"goal": [TIGHT._replace(position=-1.0)]}, ("succeeded", 0)),
        ({"path": [TIGHT], "goal": [JointTolerance("elbow", 1.0)]}, ("succeeded", 0)),
        ({"path": [TIGHT], "goal_time": -2.0}, ("succeeded", 0)),
    ],
)
def test_a_blocked_arm_succeeds_unless_the_goal_sets_tolerances(overrides, expected):
    sim = simulator()
    sim.faults = Faults(blocked_joint="panda_joint1")
    assert ending(sim, move(sim, changed(j1=0.05, j3=0.1), 1.0, **overrides), 2) == expected
    assert sim.arm.position[0] == pytest.approx(0, abs=1e-9)


def test_setpoints_past_a_limit_trip_nothing_while_the_arm_keeps_within_it():
    sim = simulator()
    goal = sim.follow(way(sim, Point(0.0, READY, REST, REST), Point(0.01, changed(j1=0.003), REST, REST)))
    assert (ending(sim, goal), sim.reflex) == (("succeeded", 0), None)


def test_friction_holds_a_joint_against_a_small_error_and_drags_on_one_that_moves():
    sim = simulator()
    move(sim, changed(j1=0.0004), 0.1)
    sim.advance(sim.time + 2)
    assert sim.resting and sim.arm.position[0] < 0.0001
    sim.follow(way(sim, Point(0.0, READY), Point(4.0, changed(j1=0.4))))
    sim.advance(sim.time + 3)
    lag = sim.controller.reference.position[0] - sim.arm.position[0]
    assert 600 * lag == pytest.approx(0.38 + 0.07 * 0.1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "start", "end", "seconds", "error"),
    [
        ("panda", changed(j4=-0.3), changed(j4=0.0), 2.0, "joint_position_limits_violation"),
        ("panda", READY, changed(j1=2.0), 1.2, "joint_velocity_violation"),
        ("fr3", changed(j6=1.0), changed(j6=0.55), 0.4, "joint_velocity_violation"),
        ("panda", READY, changed(j5=0.3), 0.0, "tau_j_range_violation"),
        ("panda", READY, (np.nan,) * 7, 1.0, "controller_torque_discontinuity"),
    ],
)
def test_a_measurement_past_a_limit_trips_a_reflex(name, start, end, seconds, error):
    sim = simulator(name, start)
    sim.follow(way(sim, Point(seconds, end, REST)))
    wait(sim, 6)
    assert (sim.reflex.name, sim.resting) == (error, True)


@pytest.mark.parametrize("name", ["panda", "fr3"])
def test_the_hand_nearing_the_shoulder_trips_the_self_collision_reflex(name):
    sim, gaps = simulator(name), []
    problem = oracle.Problem(getattr(oracle, name)(), Scene(), Request(READY, JointGoal(READY)))
    move(sim, changed(j4=-2.9, j6=0.7), 3.0)
    while not sim.reflex and len(gaps) < 300:
        wait(sim, 0.01)
        gaps.append(problem.gap(sim.arm.position))
    assert sim.reflex.name == "self_collision_avoidance_violation"
    assert gaps[-1] <= 0 < gaps[-2]


def test_too_fast_a_flange_trips_a_reflex():
    slow = Robot.load("panda")
    slow.limits = replace(slow.limits, flange_speed=0.3)
    sim = Simulator(slow, READY)
    ending(sim, move(sim, changed(j1=1.6), 2.0))
    assert sim.reflex.name == "cartesian_velocity_violation"


def test_pushing_a_blocked_joint_trips_a_reflex():
    sim = simulator()
    sim.faults = Faults(blocked_joint="panda_joint1")
    ending(sim, move(sim, changed(j1=0.2), 2.0))
    assert sim.reflex.name == "tau_j_range_violation"


@pytest.mark.parametrize(("distro", "told"), [("humble", ("succeeded", 0)), ("jazzy", ("aborted", -1))])
def test_a_reflex_stops_the_arm_until_it_is_recovered_and_nothing_resumes(distro, told):
    sim = simulator(distro=distro)
    goal = move(sim, changed(j1=1.6), 2.0)
    wait(sim, 1)
    sim.faults = Faults(trip_reflex="cartesian_reflex")
    with pytest.raises(ControlFailed, match="trip_reflex"):
        sim.recover()
    sim.faults = Faults()
    with pytest.raises(ControlFailed, match="braking"):
        sim.recover()
    assert (ending(sim, goal), sim.reflex.name) == (told, "cartesian_reflex")
    assert sim.arm.position[0] == pytest.approx(0.8 + 1.5**2 / 2 / 15, abs=0.01)
    if distro == "jazzy":
        with pytest.raises(GoalRejected):
            move(sim, READY, 2.0)
    stopped = sim.arm.position
    sim.recover()
    assert not sim.reflex
    wait(sim, 2)
    assert sim.arm.position == pytest.approx(stopped)
    assert ending(sim, move(sim, READY, 2.0)) == ("succeeded", 0)


def test_a_silent_controller_leaves_its_goal_open_and_never_resumes():
    sim = simulator()
    goal = move(sim, changed(j1=1.6), 2.0)
    wait(sim, 1)
    sim.faults = Faults(silent_controller=True)
    sim.cancel(goal)
    assert (ending(sim, goal), sim.resting) == (None, True)
    with pytest.raises(GoalRejected):
        move(sim, READY, 2.0)
    sim.faults = Faults()
    assert (ending(sim, goal), sim.arm.position[0] < 1) == (("aborted", -1), True)


def test_a_withheld_result_and_a_false_success():
    sim = simulator()
    sim.faults = Faults(withhold_result=True, stop_short="panda_joint2")
    goal = move(sim, LEFT, 3.0)
    assert ending(sim, goal) is None
    sim.faults = Faults()
    assert goal.outcome.status == "succeeded"
    assert LEFT[1] - sim.arm.position[1] == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(
    ("thing", "missed", "half_width", "status", "width"),
    [
        (0.03, False, 0.015, "succeeded", 0.03),
        (0.03, False, 0.013, "succeeded", 0.03),
        (0.03, False, 0.0, "aborted", 0.03),
        (0.03, True, 0.015, "aborted", 0.0),
        (0.0, False, 0.015, "aborted", 0.0),
        (0.0, False, 0.0, "succeeded", 0.0),
        (0.0, False, 0.04, "succeeded", 0.08),
        (0.0, False, 0.08, "aborted", 0.08),
        (0.0, False, np.nan, "aborted", 0.08),
    ],
)
def test_a_grasp_closes_until_it_is_stopped(thing, missed, half_width, status, width):
    sim = simulator()
    sim.gripper.object_width, sim.faults = thing, Faults(missed_grasp=missed)
    assert (ending(sim, sim.gripper.command(half_width))[0], sim.gripper.width) == (status, width)


def test_the_fingers_take_time_and_can_be_stopped():
    sim = simulator()
    first, second = sim.gripper.command(0.0), sim.gripper.command(0.0)
    wait(sim, 0.5)
    sim.cancel(second)
    assert (first.outcome.status, ending(sim, second)[0]) == ("aborted", "canceled")
    assert sim.gripper.width == pytest.approx(0.03)
    assert (ending(sim, sim.gripper.command(0.025))[0], sim.gripper.width) == ("succeeded", 0.05)


@pytest.mark.parametrize("options", [{"distro": "foxy"}, {"start": REST}, {"start": READY[1:]}])
def test_bad_settings(options):
    with pytest.raises(InvalidInput):
        simulator(**options)


def fr3_trial(start, end, scale):
    """The simulator with Stride's plan on it, and the (position, velocity) of the arm at each step."""
    request = Request(start, JointGoal(end), velocity_scale=scale)
    trajectory, sim = plan(request, using=planner("fr3")).trajectory, simulator("fr3", start)
    goal = sim.follow(Waypoints.of(trajectory))
    states = record(sim, trajectory.duration + 1, lambda: (sim.arm.position, sim.arm.velocity))
    return sim, goal, trajectory, states


def test_the_fr3_swings_joint_1_without_a_reflex():
    """https://github.com/frankarobotics/franka_ros2/issues/168, at the executor's top speed."""
    sim, goal, _, states = fr3_trial(READY, changed(j1=1.5), 0.9)
    assert (sim.reflex, goal.outcome.status) == (None, "succeeded")
    assert states[:, 1, 0].max() > 2.3


def test_at_the_very_limit_the_command_is_legal_but_the_arm_overshoots_its_speed():
    sim, _, trajectory, _ = fr3_trial(READY, changed(j1=1.5), 1.0)
    positions = trajectory.sample(np.arange(-0.01, trajectory.duration + 0.01, 0.001))
    for order, limit in (1, 2.62), (2, 10), (3, 5000):
        assert abs(np.diff(positions, order, axis=0)).max() <= limit * 0.001**order
    assert sim.reflex.name == "joint_velocity_violation"


def test_the_fr3_straightens_its_elbow_at_full_speed_without_a_reflex():
    """https://github.com/frankarobotics/franka_ros2/issues/70"""
    sim, goal, _, states = fr3_trial(changed(j4=-1.5), changed(j4=-0.17), 1.0)
    assert (sim.reflex, goal.outcome.status) == (None, "succeeded")
    positions, speeds = states[..., 3].T
    assert 0 < speeds[np.argmax(positions > -0.2)] <= 0.358


def test_a_trajectory_on_the_topic_takes_over_while_the_goal_stays_open():
    sim = frictionless()
    goal = move(sim, LEFT, 10.0)
    wait(sim, 1)
    sim.publish(way(sim, Point(1.0, READY, REST)))
    assert ending(sim, goal, 0.5) is None
    assert ending(sim, goal, 2) == ("succeeded", 0) and sim.arm.position == pytest.approx(READY, abs=1e-4)


def test_speed_scaling_slows_the_trajectorys_clock():
    sim = simulator()
    sim.controller.speed_scaling = 0.5
    move(sim, LEFT, 4.0)
    wait(sim, 4)
    assert sim.arm.position == pytest.approx(np.add(READY, LEFT) / 2, abs=1e-3)


def test_a_grasped_mass_makes_the_arm_sag_once_it_is_off_its_support_and_until_it_is_released():
    def height(q):
        return oracle.panda().link_pose("panda_hand_tcp", q, (0.04, 0.04)).translation[2]

    sim = frictionless()
    sim.gripper.object_width, sim.object_mass = 0.03, 1.0
    sim.gripper.command(0.015)
    record(sim, 1, list)
    assert sim.arm.position == pytest.approx(READY, abs=1e-6)
    move(sim, LEFT, 3.0)
    wait(sim, 5)
    q = sim.arm.position
    levers = np.array([height(q + step) - height(q - step) for step in 1e-6 * np.eye(7)]) / 2e-6
    assert (LEFT - q) * [600, 600, 600, 600, 250, 150, 50] == pytest.approx(9.81 * levers, abs=1e-3)
    sim.gripper.command(0.04)
    record(sim, 2, list)
    assert sim.arm.position == pytest.approx(LEFT, abs=1e-4)
