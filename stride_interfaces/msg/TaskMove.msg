# One goal for executor_node: for run_trajectory, or for grip.

# For the arm: in a task reach, slide (a drawer) or withdraw; in a sequence move or dwell.
# For the gripper: grasp or open.
string move
# In a sequence: the numbers of its steps, and for the arm when it passes the waypoint of each [s].
uint32[] steps
float64[] arrivals

# For the arm. It is certified with the objects where the earlier moves leave them.
trajectory_msgs/JointTrajectory trajectory

# For the gripper, as in Grip.
float64 width
string object_id
float64 force
float64 mass
string[] riders
string tool
