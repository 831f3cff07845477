"""The topics of the scene link, in the nodes' namespace."""

from rclpy.qos import QoSProfile

UPDATES = "scene_link/updates"
OBJECT_UPDATES = "scene_link/object_updates"
"""The same updates without the cloud."""
RESEND = "scene_link/resend"
"""A subscriber that has just joined, or has missed an update, asks here for the whole scene."""
LOSS = "scene_link/loss"

UPDATE_QOS = QoSProfile(depth=128)
