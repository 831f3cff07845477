# Internal: one shape of an object in the scene.

uint8 BOX=0
uint8 SPHERE=1
uint8 CYLINDER=2
uint8 CONE=3
uint8 PLANE=4
uint8 MESH=5
uint8 OCTOMAP=6

uint8 type
# A box's sides, a sphere's radius, or a cylinder's or cone's radius and height [m].
float64[] dimensions
# x, y, z, qx, qy, qz, qw.
float64[] pose
# The id of a mesh's or an octomap's IndexedGeometry.
string mesh
