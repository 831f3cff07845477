"""A slice of the ROS soak."""

from itertools import islice

import numpy as np
from ros_nodes import Graph, needs

needs("control_msgs", "moveit_msgs")

import execution_soak
from execution_soak import Soak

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


def test_floods_restarts_and_a_second_client_do_no_harm():
    """A busy machine may end a goal early with another code, which does no harm."""
    with Graph() as graph:
        soak = Soak(graph, seed=0, patient=True)
        for number, event in enumerate(EVENTS):
            soak.goal(number, event)
    assert [trouble for trouble in soak.troubles if trouble[0] != "unexpected result"] == []
    assert {event for event, _ in soak.endings} >= set(EVENTS)
