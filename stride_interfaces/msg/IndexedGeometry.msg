# Internal: a mesh or a point cloud with its collision index, so that only one node has to build that.
# Arrays are flattened in row order, and lengths are in metres.

string id

# A mesh, and for a held one the corners of its convex parts with the number in each.
float64[] vertices
int64[] triangles
float64[] convex_corners
int64[] convex_counts
# A cloud, each of whose points is a ball of this radius.
float32[] points
float64 radius

# The bounding box and the bounding volume hierarchy.
float64[] centre
float64[] half_sides
float32[] leaves
float32[] nodes
# The distance grid. A cloud's is large and only steers paths, so it comes as multiples of grid_step.
float64 cell
# The corners of the box that the grid serves.
float64[] extent
int64[] grid_shape
# A mesh's is in units of grid_scale, and comes as a message of its own, since scaled copies share it.
string grid_id
float64 grid_scale
float32[] grid
uint8[] grid_steps
float64 grid_step
