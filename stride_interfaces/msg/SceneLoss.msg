# Internal: what executor_node knew of the scene before planner_node restarted, and has not been given again.

# The run of planner_node whose scene it has compared with its own.
uint64 server_id
# The names of the parts that differ.
string[] names
