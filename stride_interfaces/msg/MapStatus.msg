# Internal: how lately the cameras have confirmed obstacle_cloud. canonicalizer_node sends one after each view.

# The stamp of the cloud that is meant [ns]; 0 if the map has been cleared.
int64 cloud_stamp
# Each camera's topic, and the stamp of its last usable view [s].
string[] cameras
float64[] stamps
# The joints at the last view.
string[] joint_names
float64[] joint_positions
# Points this near a declared object lie on it [m].
float64 padding
# How far the cameras' poses may be off [m].
float64 calibration_error
# The workcell's frame, as on workcell_frame/status. The status is empty without a workcell's prior.
string frame_status
float64 frame_angle
float64 frame_confidence
float64 frame_residual
