# Internal: the changes from one version of planner_node's scene to the next. With none, it is a heartbeat.

# Differs for each run of planner_node.
uint64 server_id
uint64 version
# The version that the changes apply to; 0 if they are the whole scene.
uint64 base_version
# When this was sent, and until when every received update has been applied, on the sender's steady clock [s].
float64 sent
float64 complete_until
# Why the scene must not be relied on; empty if it can be.
string problem
# How often a user has replaced or confirmed the whole scene in this run.
uint32 confirmations

SceneChange[] changes
# The meshes that the changes use and the base version does not.
IndexedGeometry[] meshes

# How old a camera's last view may be [s]; 0 if the scene has no cameras.
float64 max_cloud_age
MapStatus map
# Names the scene's cloud; empty if it has none.
string cloud_id
# That cloud, if the base version has another.
IndexedGeometry[<=1] cloud
