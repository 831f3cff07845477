"""What the executor makes of a trajectory, judged by the oracle and by the simulated arm."""

import numpy as np
import oracle
import pytest
from testbed import READY, ROBOTS, Testbed, box, turned

from stride_ros import JointGoal, Planner, Request, Scene
from stride_ros.errors import (
    Cancelled,
    CertificationFailed,
    InvalidInput,
)
from stride_ros.trajectory.retiming import TimedWaypoints

NAMES = ROBOTS["panda"].joint_names


def planned(start, goal, scene=None, robot="panda"):
    request = Request(list(start), JointGoal(list(goal)))
    return Planner(ROBOTS[robot], None).plan(scene or Scene(), request).trajectory


def judged(bed, trajectory, start, goal):
    """The oracle's view of a trajectory in the bed's scene, once it has found no fault."""
    request = Request(list(start), JointGoal(list(goal)))
    problem = oracle.Problem(getattr(oracle, bed.robot.name)(), bed.snapshot.scene, request)
    assert problem.faults(trajectory) == []
    return problem


def least_gap(bed, start):
    problem = oracle.Problem(oracle.panda(), bed.snapshot.scene, Request(list(start), JointGoal(list(start))))
    return min(problem.gap(row[3]) for row in bed.trace[::10])


@pytest.mark.parametrize("robot", ["panda", "fr3"])
@pytest.mark.parametrize("rules", [{}, {"max_speed": 0.6}, {"max_speed": 1.0}])
def test_the_cap_and_the_margin_hold_and_the_arm_arrives(robot, rules):
    goal = READY + np.array([1.5, 0.6, -0.5, 0.5, 1, 0.4, -1])
    bed = Testbed(robot, **rules)
    assert bed.run(planned(READY, goal, robot=robot)).error is None
    peaks, cap = judged(bed, bed.plans[0].plan, READY, goal).peaks, min(rules.get("max_speed", 0.25), 0.965)
    assert 0.7 * cap < peaks["velocity"] <= cap
    assert max(peaks["acceleration"], peaks["flange speed"]) <= cap
    assert max(peaks.values()) <= 0.965
    assert abs(bed.sim.arm.position - goal).max() < 0.01 and not bed.sim.reflex


def test_a_slow_trajectory_is_not_sped_up():
    bed = Testbed(max_speed=1.0)
    assert bed.run(TimedWaypoints(NAMES, np.array([0, 3.0]), np.array([READY, turned(0.2)]))).error is None
    assert bed.sent[0].duration >= 3


def test_fr3_joint_4_keeps_its_envelope_as_measured():
    start, goal = turned(-1.5 - READY[3], 3), turned(-0.17 - READY[3], 3)
    bed = Testbed("fr3", start, max_speed=1.0)
    assert bed.run(planned(start, goal, robot="fr3")).error is None
    assert judged(bed, bed.plans[0].plan, start, goal).peaks["speed envelope"] <= 0.965
    assert not bed.sim.reflex


def test_a_goal_on_a_bound_is_not_overshot():
    start, goal = turned(2.4), turned(2.8973)
    bed = Testbed(start=start, max_speed=1.0)
    assert bed.run(planned(start, goal)).error is None
    assert not bed.sim.reflex


@pytest.mark.parametrize("max_speed", [0.25, 1.0])
@pytest.mark.parametrize("gap", [0.006, 0.001])
def test_it_slows_near_an_end_that_has_little_room(gap, max_speed):
    start = turned(-1.0)
    probe = oracle.Problem(
        oracle.panda(), Scene([box((0.307, 0.2, 0.5))]), Request(list(READY), JointGoal(list(READY)))
    )
    probe.pairs = [pair for pair in probe.pairs if pair[0].name == "box"]
    scene = Scene([box((0.307, 0.2 - probe.gap(READY) + gap, 0.5))])
    trajectory = planned(start, READY, scene)
    free, tight = (
        Testbed(start=start, max_speed=max_speed),
        Testbed(start=start, scene=scene, max_speed=max_speed),
    )
    assert free.run(trajectory).error == tight.run(trajectory).error is None
    judged(tight, tight.plans[0].plan, start, READY)
    assert least_gap(tight, start) > 0.4 * gap
    assert tight.sent[0].duration < 4 * max(free.sent[0].duration, 1)
    if (max_speed, gap) == (1, 0.001):
        assert tight.plans[0].plan.duration > free.plans[0].plan.duration + 0.1
    tight.trace.clear()
    assert tight.run(planned(tight.sim.arm.position, start, scene)).error is None
    assert least_gap(tight, start) > 0.4 * gap


def bang_bang():
    """As MoveIt's TOTG gives it: accelerations that jump and do not end at 0, and a tiny last step."""
    times = np.r_[np.arange(0, 1.01, 0.1), 1.0002]
    half = times[-1] / 2
    push = np.where(times < half, 4.0, -4.0)
    edge = np.where(times < half, times, times - times[-1])
    shares = np.where(times < half, 0, 4 * half**2) + push * edge**2 / 2, push * edge, push
    way = np.array([0.8, 0.3, 0, 0.4, 0, 0.2, -0.5])
    return times, READY + shares[0][:, None] * way, shares[1][:, None] * way, shares[2][:, None] * way


CORNER = np.array([READY, turned(0.5), turned(0.5) + 0.4 * np.eye(7)[1]])
FOREIGN = {
    "totg": bang_bang(),
    "no accelerations": bang_bang()[:3],
    "dense positions": bang_bang()[:2],
    "a corner": (np.array([0.0, 1, 2]), CORNER),
    "absurdly fast": (np.array([0, 1e-4, 2e-4]), CORNER),
    "ends moving": tuple(column[:6] for column in bang_bang()),
    "begins late": (bang_bang()[0] + 0.5, *bang_bang()[1:]),
    "begins a little aside": (bang_bang()[0], bang_bang()[1] + 0.008, *bang_bang()[2:]),
    "one point": (np.array([1.0]), READY[None] + 0.005),
    "stands still": (np.array([0, 0.2]), np.array([READY, READY])),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_trajectory_is_retimed_and_what_is_sent_is_sound(kind):
    times, *columns = FOREIGN[kind]
    bed = Testbed()
    outcome = bed.run(TimedWaypoints.ordered(NAMES, NAMES[::-1], times, *(rows[:, ::-1] for rows in columns)))
    assert outcome.error is None, outcome
    sent = bed.plans[0].plan
    peaks = judged(bed, sent, READY, columns[0][-1]).peaks
    assert max(peaks["velocity"], peaks["acceleration"]) <= 0.25 and sent.duration < 6
    path = sent.sample(np.linspace(0, sent.duration, 2000))
    assert all(abs(path - point).max(axis=1).min() < 0.02 for point in columns[0])


def test_a_trajectory_through_an_obstacle_is_refused_whoever_planned_it():
    bed = Testbed(scene=Scene([box((0.2, 0.25, 0.5))]))
    for points in (
        planned(READY, turned(1.5)),
        TimedWaypoints(NAMES, np.array([0, 5.0]), np.array([READY, turned(1.5)])),
    ):
        outcome = bed.run(points)
        assert outcome.error is CertificationFailed and "box" in outcome.message
    assert not bed.sent


def test_a_trajectory_past_a_bound_is_refused():
    bed = Testbed()
    outcome = bed.run(TimedWaypoints(NAMES, np.array([0, 5.0]), np.array([READY, turned(2.4, 3)])))
    assert outcome.error is CertificationFailed and "panda_joint4" in outcome.message and not bed.sent


@pytest.mark.parametrize(
    ("names", "times", "columns"),
    [
        (NAMES[:6], [0], [[READY[:6]]]),
        ((*NAMES[:6], NAMES[0]), [0], [[READY]]),
        (NAMES, [], [[]]),
        (NAMES, [0, 0], [[READY, READY]]),
        (NAMES, [-1, 0], [[READY, READY]]),
        (NAMES, [0, 1e6], [[READY, READY]]),
        (NAMES, [0, 1], [[READY, []]]),
        (NAMES, [0, 1], [[READY, READY * np.nan]]),
        (NAMES, [0, 1], [[READY, READY * 1e300]]),
        (NAMES, [0, 1], [[READY, READY], [READY, READY[:3]]]),
    ],
)
def test_malformed_points_are_refused(names, times, columns):
    with pytest.raises(InvalidInput):
        TimedWaypoints.ordered(NAMES, names, times, *columns)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_brake_at_any_moment_keeps_the_path_and_the_limits(robot):
    random, scene = np.random.default_rng(1), Scene([box((0.35, 0, 0.275), (0.1, 0.1, 0.55))])
    start, goal = turned(1.2), turned(-1.2)
    points = TimedWaypoints.of(planned(start, goal, scene, robot))
    problem = oracle.Problem(getattr(oracle, robot)(), scene, Request(list(start), JointGoal(list(goal))))
    for moment in random.uniform(0, 1.1, 8):
        bed = Testbed(robot, start, scene, max_speed=1.0)
        bed.submit(points)
        bed.wait(moment)
        bed.executor.cancel("enough")
        assert bed.finish().error is Cancelled and not bed.sim.reflex and not bed.cancels
        bed.check_smooth()
        if not bed.plans:
            continue
        whole, last = bed.plans[0].plan, bed.plans[-1].plan
        q, v, a = (last.sample(np.arange(0, last.duration, 0.001), order) for order in range(3))
        limits, torque = bed.robot.limits, problem._motion(q, v, a)[1]
        for rows, limit in (v, limits.acceleration), (a, limits.jerk), (torque, limits.torque_rate):
            assert (abs(np.diff(rows, axis=0)) * 1e3 <= limit).all()
        path = whole.sample(np.arange(0, whole.duration, 5e-5))
        assert max(abs(path - point).max(axis=1).min() for point in q[::20]) < 2e-4
        assert max(abs(path - row[3]).max(axis=1).min() for row in bed.trace[::40]) < 0.005


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_at_full_speed_the_measured_speed_keeps_a_margin(robot):
    random, limits = np.random.default_rng(5), ROBOTS[robot].limits
    for _ in range(6):
        start, goal = READY + random.uniform(-1, 1, (2, 7)) * [2.5, 0.8, 1, 0.6, 2, 0.9, 1.5]
        start[3], goal[3] = start[3] + 0.5, goal[3] + 0.5  # Clear of the self-collision reflex.
        bed = Testbed(robot, start, max_speed=1.0)
        assert bed.run(planned(start, goal, robot=robot)).error is None
        assert (abs(np.diff([row[3] for row in bed.trace], axis=0)) * 1000 < 0.995 * limits.velocity).all()
