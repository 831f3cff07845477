# One way to hold an object, for a SequenceStep of the kind pick_and_place.

# The tool's pose as the fingers close, and the gap between them once they hold the object [m].
geometry_msgs/Pose pose
float64 width
# Higher is better.
float64 score 0.0
# The straight move onto the object, along the tool's axes [m]. The hand backs away as it came.
float64[] approach [0.0, 0.0, 0.1]
