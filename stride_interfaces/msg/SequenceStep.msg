# One step of a sequence. Units are metres, radians and seconds.

# A move: "free" (around obstacles), "line" or "arc". Or else "grasp", "release", "dwell" or "pick_and_place".
string kind "free"
# What errors call the step, besides its number.
string name

# A move's goal, as in PlanTrajectory.
string named_state
float64[] joint_positions
string[] joint_names
float64[] position
float64[] quat_xyzw
string link
string frame
float64 position_tolerance 0.001
float64 orientation_tolerance 0.001
float64[] region
string[] links
geometry_msgs/Pose[] poses
# Of several arms, the SRDF group of one: only it moves, and its tool is the default.
string group
# Or, for a line, the tool's displacement (x, y, z) along the axes of `frame`, which may be "tool".
float64[] shift
# For an arc, in `frame`: a point that it passes, or else its centre.
float64[] via
float64[] center

# Pass within this distance of the goal without stopping. With 0 the arm stops there.
float64 blend_radius 0.0
# The top speed of `link`; 0 means none.
float64 speed 0.0
# As in PlanTrajectory. Only a free move has a retreat and an approach.
float64 velocity_scale 1.0
float64 acceleration_scale 1.0
float64[] retreat
string retreat_frame
float64[] approach
string approach_frame
float64 max_tilt 0.0

# For a grasp, as in Grip, but the width is needed. For a release, only the tool and the width, where 0 means fully.
string object_id
float64 width 0.0
float64 force 20.0
float64 mass 0.0
string[] riders
string tool

# For a dwell.
float64 duration 0.0

# For pick_and_place, with object_id, force, mass, the scales and max_tilt. The width is the fingers' opening.
GraspCandidate[] grasps
# Poses for the object.
geometry_msgs/Pose[] places
# The frames of those, which may be the object's id; by default the base.
string grasp_frame
string place_frame
# The straight moves after the grasp and onto the place, in the base frame.
float64[] lift [0.0, 0.0, 0.1]
float64[] lower [0.0, 0.0, -0.1]
# The time that one unit of a grasp's score is worth.
float64 score_weight 1.0
