"""Act as RViz and its user: subscribe as config/stride.rviz says, and send what a mouse would."""

import sys
from pathlib import Path

import yaml
from ros_nodes import PATIENCE, START_UP

from rclpy.qos import DurabilityPolicy, QoSProfile  # isort: skip
from sensor_msgs.msg import JointState
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import Marker, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from stride_ros.nodes.drawing import write_pose

ROOT = Path(__file__).parents[2]
MANAGER = yaml.safe_load((ROOT / "config/stride.rviz").read_text())["Visualization Manager"]
DISPLAYS = {display["Name"]: display for display in MANAGER["Displays"]}
HANDLES = DISPLAYS["Handles"]["Interactive Markers Namespace"]


def stand_in(folder):
    """An executable that starts marker_stand_in.py."""
    script = folder / "marker_node"
    script.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('marker_stand_in.py').read_text()}")
    script.chmod(0o755)
    return script


def qos_of(topic):
    durability = DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")]
    return QoSProfile(depth=topic["Depth"], durability=durability)


class User:
    """`pictures` holds the markers now on show, by the name of their display."""

    def __init__(self, graph, prefix="", joint_states="joint_states"):
        self.graph, self._prefix, self.joints, self.statuses = graph, prefix, {}, []
        self.pictures = {
            name: [] for name, display in DISPLAYS.items() if display["Class"].endswith("/MarkerArray")
        }
        for name in self.pictures:
            topic = DISPLAYS[name]["Topic"]
            graph.node.create_subscription(
                MarkerArray, prefix + topic["Value"], lambda m, name=name: self._draw(name, m), qos_of(topic)
            )
        graph.node.create_subscription(JointState, joint_states, self._measure, 1)
        self._mouse = graph.node.create_publisher(Feedback, f"{prefix}{HANDLES}/feedback", 100)
        graph.until(lambda: self.pictures["Goal"] and self.joints, START_UP)
        graph.until(lambda: self._mouse.get_subscription_count() and "goal" in self.handles())
        self.choose("Stop")
        self.told("Stop:", START_UP)  # The executor is up, and marker_node has found it.

    @property
    def ghost_is_red(self):
        return self.pictures["Goal"][0].color.r > self.pictures["Goal"][0].color.g

    @property
    def flaw(self):
        return " ".join(" ".join(marker.text for marker in self.pictures["Goal"]).split())

    def handles(self):
        reply = self.graph.call(GetInteractiveMarkers, f"{self._prefix}{HANDLES}/get_interactive_markers")
        return {marker.name: marker for marker in reply.markers}

    def send(self, name, event, client_id="rviz", **fields):
        self._mouse.publish(Feedback(client_id=client_id, marker_name=name, event_type=event, **fields))

    def drag(self, name, pose):
        for event in (Feedback.POSE_UPDATE, Feedback.MOUSE_UP):
            self.send(name, event, pose=write_pose(pose))

    def entry(self, title, name="goal"):
        return next(entry.id for entry in self.handles()[name].menu_entries if entry.title == title)

    def choose(self, title, name="goal", expect=""):
        self.statuses.clear()
        self.send(name, Feedback.MENU_SELECT, menu_entry_id=self.entry(title, name))
        return self.told(expect) if expect else None

    def told(self, text, patience=PATIENCE):
        """The first status with this text since the last choice from a menu."""
        try:
            self.graph.until(lambda: any(text in status for status in self.statuses), patience)
        except AssertionError as error:
            raise AssertionError(f"no {text!r} in {self.statuses}") from error
        return next(status for status in self.statuses if text in status)

    def _draw(self, name, message):
        assert len({(marker.ns, marker.id) for marker in message.markers}) == len(message.markers)
        self.pictures[name] = [marker for marker in message.markers if marker.action == Marker.ADD]
        if name == "Status":
            self.statuses.append(" ".join(self.pictures[name][0].text.split()))

    def _measure(self, message):
        self.joints |= zip(message.name, message.position, strict=True)
