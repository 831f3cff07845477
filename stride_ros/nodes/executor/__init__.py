"""`executor_node`: the ROS side of `stride_ros.execution`."""
