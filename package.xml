<?xml version="1.0"?>
<package format="3">
  <name>stride_ros</name>
  <version>0.1.0</version>
  <description>Certified, nearly time-optimal motions for Franka and other serial arms, by diffusion on a CPU.</description>
  <maintainer email="maintainers@users.noreply.stride.example">Stride maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The planner's own libraries come from pip: see requirements/planning.txt. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>stride_interfaces</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
