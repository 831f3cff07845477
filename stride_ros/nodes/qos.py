"""The qualities of service that several nodes' topics share."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For a stream of which only the last message counts. It matches any publisher."""

DISCOVERY = 3.8
"""How long DDS may take to find a node [s]. A lost announcement is repeated after 3 s."""
