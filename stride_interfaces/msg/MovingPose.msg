# A target for follow_target whose velocity is known, so that the arm need not trail it.

# A frame of the robot or of the scene; empty means the base.
std_msgs/Header header
geometry_msgs/Pose pose
# Along the axes of that frame [m/s, rad/s].
geometry_msgs/Twist twist
