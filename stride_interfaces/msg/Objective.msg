# One term of a score for motions. Higher is better. Lengths are metres, in the base frame.

string PASS_THROUGH="pass_through"
string VISIT_IN_ORDER="visit_in_order"
string PLACE="place"
string KEEP_AWAY="keep_away"

# One of the above, or the name of an installed entry point of the group stride_ros.objectives.
string name
float64 weight 1.0

# pass_through and visit_in_order: where the tool is to go. place: the peaks of the reward.
geometry_msgs/Point[] points

# place: the peaks' heights and standard deviations, as one number or one for each. Empty means 1 and 0.1.
float64[] heights
float64[] widths

# keep_away: the region, and how far from it the arm should stay.
shape_msgs/SolidPrimitive[] primitives
geometry_msgs/Pose[] primitive_poses
float64 distance 0.1

# An installed objective's keyword arguments, as a YAML mapping such as "{ceiling: 0.4}".
string parameters
