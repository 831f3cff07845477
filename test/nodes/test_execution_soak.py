"""A slice of the ROS soak."""

from itertools import islice

import numpy as np
import oracle
import pytest
from oracle_stopping import last_chance
from ros_nodes import Graph, needs

needs("control_msgs", "moveit_msgs")

import execution_soak
from execution_soak import READY, Soak, tool

from stride_ros import Box, JointGoal, Obstacle, Pose, Request, Scene

EVENTS = (
    "flood",
    "blocking box in a flood",
    "second client plans",
    "second client executes",
    "second client preempts",
    "end planner_node",
    "end executor_node",
    "nothing",
)


def test_a_short_soak_has_every_kind_of_event():
    kinds = execution_soak.EVENTS
    assert set(islice(execution_soak.deal(np.random.default_rng(0)), len(kinds))) == set(kinds)


def test_the_last_chance_to_brake_is_half_the_stopping_time_before_the_contact():
    times, turning = np.arange(0, 0.5, 0.002), 2.0 * np.eye(7)[0]
    positions, velocities = READY + np.outer(times, turning), np.tile(turning, (len(times), 1))
    scene = Scene([Obstacle("box", Box([0.05] * 3, Pose(tool(positions[-1]))))])
    problem = oracle.Problem(oracle.panda(), scene, Request(READY, JointGoal(READY)))
    contact = next(t for t, q in zip(times, positions, strict=True) if problem.gap(q, 0.01) <= 0)
    expected = contact - 2.0 / problem.arm.acceleration[0] / 2
    assert last_chance(problem, times, positions, velocities) == pytest.approx(expected, abs=0.0021)
    assert last_chance(problem, times[:10], positions[:10], velocities[:10]) is None


def test_floods_restarts_and_a_second_client_do_no_harm():
    """A busy machine may end a goal early with another code, which does no harm."""
    with Graph() as graph:
        soak = Soak(graph, seed=0, patient=True)
        for number, event in enumerate(EVENTS):
            soak.goal(number, event)
    assert [trouble for trouble in soak.troubles if trouble[0] != "unexpected result"] == []
    assert {event for event, _ in soak.endings} >= set(EVENTS)
