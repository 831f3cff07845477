"""What an ending node knows of the results that it still owes."""

from math import inf

from ros_nodes import Graph  # isort: skip

from stride_interfaces.action import Grip

from stride_ros.nodes import action_server


def succeed(handle):
    handle.succeed()
    return Grip.Result()


def test_a_result_is_owed_until_its_client_asks_or_has_had_its_time(monkeypatch):
    with Graph() as graph:
        action_server.PatientActionServer(graph.node, Grip, "grip", succeed)
        monkeypatch.setattr(action_server, "DISCOVERY", inf)
        handle = graph.begin(Grip, "grip")
        assert action_server.results_are_owed(graph.node)
        graph.finish(handle)
        assert not action_server.results_are_owed(graph.node)
        monkeypatch.setattr(action_server, "DISCOVERY", 0.0)
        graph.begin(Grip, "grip")
        assert not action_server.results_are_owed(graph.node)
