# Internal: one part of the scene, added, replaced or removed.

uint8 OBSTACLE=0
uint8 HELD=1
uint8 FRAME=2
uint8 ANCHORED_FRAME=3
uint8 COLLISION_MATRIX=4
uint8 JOINTS=5
uint8 LINK_PADDING=6

uint8 kind
string name
bool removed

# The frame of the shapes or the pose; empty means the base, or a held object's link.
string frame
SceneShape[] shapes
# An obstacle's velocity (x, y, z), empty if it stands still, and how fast the gap to keep from it grows [m/s].
float64[] velocity
float64 margin_rate
# When a moving obstacle was where its shapes are, on the ROS clock [s].
float64 stamp
# A held object's link, and its mass [kg].
string link
float64 weight
# A held object's touch links; the joints' or the padded links' names; or the matrix's entries, two names each, the second empty for a default.
string[] names
# A frame's x, y, z, qx, qy, qz, qw; the joints' positions; the links' padding; or 1 for each entry that allows contact, and else 0.
float64[] values
