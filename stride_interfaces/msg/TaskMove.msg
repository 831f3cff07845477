# One goal for executor_node: for run_trajectory, or for grip.

# For the arm: reach, slide (a drawer) or withdraw. For the gripper: grasp or open.
string move

# For the arm. It is certified with the objects where the earlier moves leave them.
trajectory_msgs/JointTrajectory trajectory

# For the gripper, as in Grip.
float64 width
string object_id
float64 force
float64 mass
string[] riders
