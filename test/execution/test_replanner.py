"""The Replanner in a closed loop with MuJoCo. The oracle judges the measured motion."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import oracle
import pytest
from physics import PhysicalArm, curve_of
from trials import LEFT, MIDWAY, READY, RIGHT, SWING, WALL, changed, planner, table_below, tool_pose

from stride_ros import (
    Box,
    ControllerProfile,
    HeldObject,
    JointGoal,
    Line,
    Obstacle,
    Pose,
    PoseGoal,
    Replanner,
    Request,
    Scene,
    Sphere,
    Upright,
    errors,
)
from stride_ros.bench.reactive.episodes import run_episode
from stride_ros.bench.reactive.scenarios import ReactiveEpisode

DOWN = (1, 0, 0, 0)


def start(scene=None, q=RIGHT, goal=SWING.goal, arm=None, **options):
    scene = scene or Scene()
    replanner = Replanner(planner(), scene, **options)
    replanner.set_goal(goal)
    return replanner, PhysicalArm(problem(scene, q), **(arm or {}))


def problem(scene, q=RIGHT):
    return oracle.Problem(oracle.panda(), scene, Request(q, JointGoal(q)))


def ball(centre, **motion):
    return Obstacle("ball", Sphere(0.06, Pose(centre)), **motion)


def floor(first, last):
    limits = oracle.panda()
    return (abs(np.subtract(last, first)) / limits.velocity + limits.velocity / limits.acceleration).max()


def distance_from_path(arm):
    """The tool's largest distance from the line in joint space between the arm's first and last positions."""
    line = np.array([arm.tool(q) for q in np.linspace(RIGHT, LEFT, 2000)])
    return max(np.linalg.norm(line - arm.tool(q), axis=1).min() for q in arm.positions[::20])


@pytest.mark.parametrize("gains", [1.0, 0.8, 1.2])
def test_the_arm_follows_the_plan_at_nearly_full_speed_even_with_wrong_gains(gains):
    replanner, arm = start(arm={"gains": gains})
    assert arm.drive(replanner, 1.25 * floor(RIGHT, LEFT), until="arrived")
    assert abs(arm.positions[-1] - LEFT).max() < 0.01
    assert distance_from_path(arm) < 0.003
    arm.check()


@pytest.mark.parametrize("untold", [0.0, 2.0])
def test_a_load_is_carried_whether_or_not_the_arm_knows_its_weight(untold):
    load = HeldObject("load", "panda_hand", Sphere(0.01, Pose((0, 0, 0.093))), weight=2.0)
    replanner, arm = start(Scene(held=[load]), goal=None, arm={"untold": untold})
    arm.drive(replanner, 1.5)
    sagged = arm.tool()[2]
    replanner.set_goal(SWING.goal)
    assert arm.drive(replanner, 2.0, until="arrived")
    assert min(arm.tool(q)[2] for q in arm.positions[1500::20]) > sagged - 0.002
    assert np.linalg.norm(arm.tool() - tool_pose(LEFT).translation) < 0.002


def holding(weight):
    return Scene(held=[HeldObject("load", "panda_hand_tcp", Sphere(0.005), weight=weight)])


def test_a_heavy_load_that_is_lifted_off_with_a_level_wrist_trips_no_reflex():
    ends = np.array(
        [(-0.89, -1.35, -1.53, -2.9, 2.74, 0.87, -0.65), (-1.47, 0.53, 0.36, -0.77, -2.83, 0.75, 0.57)]
    )
    scene = holding(2.5)
    record = run_episode(planner(), ReactiveEpisode(ends[0], lambda _: scene, ends[1]), Replanner)
    assert record.arrival and not record.reflex


def test_an_arm_with_no_torque_to_spare_at_its_start_says_so():
    replanner, stretched = Replanner(planner(), holding(3.0)), (0, 1.5, 0, -0.45, 0, 3.4, 0)
    replanner.set_goal(SWING.goal)
    assert replanner.update(0.0, stretched, np.zeros(7)) is None
    assert isinstance(replanner.status.error, errors.StartOutOfBounds) and "N m" in str(
        replanner.status.error
    )


def test_a_new_goal_takes_over_without_a_stop():
    replanner, arm = start(Scene([WALL]))
    arm.drive(replanner, 0.4)
    replanner.set_goal(PoseGoal((0.2, 0.55, 0.6), DOWN))
    assert arm.drive(replanner, 2.0, until="arrived")
    assert np.linalg.norm(arm.tool() - (0.2, 0.55, 0.6)) < 0.003
    assert arm.slowest(0.1, arm.time - 0.15) > 0.2
    arm.check()


def test_an_obstacle_that_appears_is_passed_without_a_stop():
    replanner, arm = start()
    arm.drive(replanner, 0.08)
    replanner.set_scene(scene := Scene([ball(MIDWAY)]), arm.time)
    assert arm.drive(replanner, 2.0, until="arrived")
    assert arm.slowest(0.1, arm.time - 0.15) > 0.2
    arm.check(problem(scene))


def test_a_moving_obstacle_is_avoided_where_it_will_be():
    velocity = np.array([0, 0, -0.4])
    centre = MIDWAY - 0.5 * velocity
    replanner, arm = start(Scene([ball(centre, velocity=velocity)]))
    assert arm.drive(replanner, 3.0, until="arrived")
    for tick in range(0, len(arm.positions), 40):
        assert problem(Scene([ball(centre + velocity * tick / 1000)])).gap(arm.positions[tick], 0.01) > 0


@pytest.mark.parametrize(("goal", "moves"), [(JointGoal(RIGHT), True), (None, False)])
def test_a_resting_arm_steps_aside_only_while_it_has_a_goal(goal, moves):
    velocity = np.array([0.3, 0, 0])
    centre = tool_pose(RIGHT).translation + np.array([-0.25, -0.07, 0.03])
    replanner, arm = start(Scene([ball(centre, velocity=velocity)]), goal=goal)
    arm.drive(replanner, 1.5)
    gaps = [
        problem(Scene([ball(centre + velocity * t / 1000)])).gap(arm.positions[t], 0.01)
        for t in range(0, 1500, 50)
    ]
    assert (min(gaps) > 0) == moves == (arm.command is not None)


def test_a_blocked_goal_is_waited_for():
    replanner, arm = start()
    arm.drive(replanner, 0.2)
    replanner.set_scene(blocked := Scene([ball(tool_pose(LEFT).translation)]), arm.time)
    arm.drive(replanner, 1.5)
    assert replanner.status.phase == "waiting" and "ball" in replanner.status
    assert isinstance(replanner.status.error, errors.GoalInCollision) and abs(arm.velocities[-1]).max() < 0.02
    arm.check(problem(blocked))
    replanner.set_scene(Scene(), arm.time)
    assert arm.drive(replanner, 1.5, until="arrived")


def test_a_goal_that_an_obstacle_has_come_within_a_millimetre_of_is_waited_for():
    replanner, arm = start()
    arm.drive(replanner, 0.2)
    replanner.set_scene(crowded := Scene([table_below(LEFT, 0.001)]), arm.time)
    assert not arm.drive(replanner, 2.0, until="arrived") and "has come within" in replanner.status
    arm.check(problem(crowded))
    replanner.set_scene(Scene(), arm.time)
    assert arm.drive(replanner, 1.5, until="arrived")


def test_the_last_command_is_safe_if_no_cycle_follows():
    replanner, arm = start()
    arm.drive(replanner, 0.1)
    scene = Scene([Obstacle("screen", Box((3, 0.02, 3), Pose((1.75, 0.2, 0))))])
    replanner.set_scene(scene, arm.time)
    arm.drive(replanner, 0.01)
    arm.run(2.5)
    assert abs(arm.velocities[-1]).max() < 0.02
    arm.check(problem(scene))


def test_without_a_goal_the_arm_brakes_along_its_path_and_stays():
    replanner, arm = start()
    arm.drive(replanner, 0.3)
    replanner.set_goal(None)
    assert arm.drive(replanner, 0.4, until="idle")
    last = arm.command
    arm.drive(replanner, 0.6, each=lambda now: replanner.set_scene(Scene([WALL]), now))
    assert arm.command is last and arm.positions[-1][0] < 0.2
    assert distance_from_path(arm) < 0.003
    arm.check()


@pytest.mark.parametrize(("told", "most"), [(False, 0.025), (True, 0.005)])
def test_a_moving_pose_is_trailed_closely(told, most):
    (replanner, arm), lags = start(q=READY, goal=None), []

    def each(now):
        angle = now / 0.75
        target = np.array([0.3 + 0.15 * np.sin(angle), 0.15 * (1 - np.cos(angle)), 0.48])
        velocity = 0.2 * np.array([np.cos(angle), np.sin(angle), 0])
        replanner.set_goal(PoseGoal(target, DOWN), velocity if told else None)
        lags.append(np.linalg.norm(arm.tool() - target))

    arm.drive(replanner, 1.5, each)
    assert max(lags[60:]) < most
    arm.check()


def test_a_velocity_is_not_followed_for_long():
    replanner, arm = start(goal=None)
    replanner.set_goal(JointGoal(RIGHT), (0.5, 0, 0, 0, 0, 0, 0))
    arm.drive(replanner, 1.2)
    assert max(q[0] for q in arm.positions) < RIGHT[0] + 0.15 and replanner.status.phase == "arrived"


def test_a_target_that_enters_an_obstacle_is_stopped_short_of():
    table = Scene([Obstacle("table", Box((0.6, 0.6, 0.1), Pose((0.55, 0, 0.25))))])
    replanner, arm = start(table, q=READY, goal=None)
    arm.drive(
        replanner,
        1.4,
        lambda now: replanner.set_goal(PoseGoal((0.35, 0, 0.48 - 0.2 * now), DOWN), (0, 0, -0.2)),
    )
    assert replanner.status.phase == "waiting"
    assert 0.3 < arm.tool()[2] < 0.36 and abs(arm.velocities[-1]).max() < 0.1
    arm.check()


def test_the_constraints_of_a_goal_outlast_a_dodge():
    replanner, arm = start(goal=None)
    replanner.set_goal(SWING.goal, keep=Upright(0.1), approach=Line((0, 0, -0.08)), velocity_scale=0.6)
    arm.drive(replanner, 0.1)
    replanner.set_scene(scene := Scene([ball(MIDWAY)]), arm.time)
    assert arm.drive(replanner, 5.0, until="arrived")
    axes = np.array([tool_pose(q).rotation[:, 2] for q in arm.positions[::20]])
    assert np.arccos(np.clip(axes @ axes[0], -1, 1)).max() < 0.11
    tools, goal = np.array([arm.tool(q) for q in arm.positions[::5]]), tool_pose(LEFT).translation
    last = tools[np.linalg.norm(tools - goal, axis=1) < 0.075]
    assert abs(last - goal)[:, :2].max() < 0.003
    assert (abs(np.array(arm.velocities)) <= 0.62 * oracle.panda().velocity).all()
    arm.check(problem(scene))


def test_a_wrong_model_slows_the_arm_and_a_hard_push_stops_it():
    replanner, arm = start(goal=JointGoal(changed(RIGHT, j1=2.6)))
    arm.drive(replanner, 0.4)
    arm.push[0] = -11
    arm.drive(replanner, 0.7)
    assert replanner.status.phase == "moving" and arm.velocities[-1][0] < 0.6 * 2.175
    arm.push[0] = -45
    assert arm.drive(replanner, 1.0, until="failed")
    assert isinstance(replanner.status.error, errors.ControlFailed) and "panda_joint1" in replanner.status


def test_position_control_gets_the_plan_itself():
    replanner = Replanner(planner(), Scene([WALL]), 0.5, controller=ControllerProfile())
    replanner.set_goal(SWING.goal)
    trajectory, begin = replanner.update(1.8e9, RIGHT, np.zeros(7))
    request = replace(SWING, velocity_scale=0.5, acceleration_scale=0.5)
    assert begin == 1.8e9 and oracle.Problem(oracle.panda(), Scene([WALL]), request).faults(trajectory) == []
    assert abs(curve_of(trajectory)(np.linspace(0, 0.02, 5)) - RIGHT).max() < 1e-12


def test_a_search_survives_being_called_from_other_threads():
    replanner, arm = start(goal=PoseGoal((3, 0, 0)))
    for _ in range(4):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(arm.drive, replanner, 0.01).result()
    arm.drive(replanner, 0.3)
    assert isinstance(replanner.status.error, errors.Unreachable) and arm.command is None


def test_bad_input_is_refused_and_the_goal_stands():
    replanner, arm = start()
    arm.drive(replanner, 0.1)
    for call, text in {
        lambda: replanner.set_goal(JointGoal({"elbow": 1})): "no joint 'elbow'",
        lambda: replanner.set_goal(PoseGoal((0, 0, 1), link="claw")): "no link 'claw'",
        lambda: replanner.set_goal(SWING.goal, (1, 0, 0)): "7 numbers",
        lambda: replanner.set_scene(Scene([replace(WALL, frame="nowhere")]), 0): "no frame 'nowhere'",
        lambda: replanner.update(0.0, RIGHT, np.zeros(7)): "gone back",
        lambda: replanner.update(1.0, RIGHT, [np.nan] * 7): "not finite",
        lambda: Replanner(planner(), Scene(), controller=ControllerProfile([1], [1])): "gains for each",
        lambda: ControllerProfile([1, 1], [1]): "damping",
    }.items():
        with pytest.raises(errors.InvalidInput, match=text):
            call()
    assert arm.drive(replanner, 1.5, until="arrived")


def test_a_goal_in_an_unknown_frame_fails_and_brakes():
    replanner, arm = start()
    arm.drive(replanner, 0.2)
    replanner.set_goal(PoseGoal((0, 0, 1), frame="nowhere"))
    assert arm.drive(replanner, 0.5, until="failed") and "nowhere" in replanner.status
    assert arm.positions[-1][0] < 0


@pytest.mark.parametrize("seed", range(4))
def test_random_goals_and_a_kill_leave_the_arm_safe(seed):
    random, limits = np.random.default_rng(seed), oracle.panda()
    replanner, arm = start(Scene([WALL]), arm={"seed": seed, "gains": random.choice([0.8, 1.2], 7)})

    def each(now):
        if random.random() < 0.04:
            replanner.set_goal(JointGoal(random.uniform(limits.lower, limits.upper)))

    arm.drive(replanner, random.uniform(0.5, 1.5), each)
    arm.run(arm.command.start + arm.command.trajectory.duration - arm.time + 0.2)
    assert abs(arm.velocities[-1]).max() < 0.02
    arm.check()


@pytest.mark.parametrize("gains", [0.8, 1.2])
def test_a_goal_at_a_joint_limit_is_not_overshot_with_gains_that_were_never_learned(gains):
    replanner, arm = start(goal=JointGoal([upper := 2.8973, *RIGHT[1:]]), arm={"gains": gains})
    arm.drive(replanner, 0.02)
    arm.run(3)
    assert upper - 0.01 < arm.positions[-1][0] and np.max(arm.positions, axis=0)[0] <= upper


@pytest.mark.parametrize("gains", [(0.8, 0.8), (0.8, 1.2), (1.2, 0.8)])
@pytest.mark.parametrize("q", [(0, 1.2, 0, -0.4, 0, 1.6, 0.8), (-1.5, 0.4, 0.3, -1.3, 0, 1.8, 0.8)])
def test_one_command_keeps_an_outstretched_arm_with_wrong_gains_within_its_limits(q, gains):
    replanner, arm = start(q=q, goal=JointGoal([upper := 2.8973, *q[1:]]))
    arm.stiffness, arm.damping = gains[0] * arm.stiffness, gains[1] * arm.damping
    arm.drive(replanner, 0.015)
    arm.run(4)
    assert np.max(arm.positions, axis=0)[0] <= upper
    arm.check()


@pytest.mark.parametrize(
    ("q", "goal"),
    [
        ((0.7, 1.4, -0.3, -0.3, -0.0, 1.6, 0.7), (2.8, 1.5, -0.2, -0.8, -0.0, 2.0, 1.6)),
        ((1.0, 0.5, 1.0, -1.3, -2.2, 2.5, -2.8), (-1.8, -0.3, -0.7, -2.6, -0.4, 2.3, -0.7)),
        ((-1.8, 1.1, 1.0, -0.3, 0.7, 0.9, 0.3), (1.5, 0.7, -0.9, -1.1, 2.4, 2.5, -0.7)),
        ((-2.4, 1.1, -0.5, -1.9, -2.0, 0.5, 0.1), (0.4, 0.1, 0.6, -0.5, 0.0, 1.4, -1.4)),
    ],
)
def test_a_stop_is_prompt_even_while_the_plan_is_at_its_limit_of_torque_rate(q, goal):
    for cycles in range(1, 9):
        replanner, arm = start(q=q, goal=JointGoal(goal))
        arm.drive(replanner, 0.01 * cycles)
        replanner.set_goal(None)
        assert arm.drive(replanner, 0.6, until="idle")
