"""The qualities of service that several nodes' topics share."""

from rclpy.qos import DurabilityPolicy, QoSProfile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

SCENE_UPDATES = QoSProfile(depth=1024)
"""An update that is dropped is an obstacle that is not known."""
