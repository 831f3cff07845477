cmake_minimum_required(VERSION 3.16)
project(stride_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(trajectory_msgs REQUIRED)

file(GLOB actions RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${actions} DEPENDENCIES trajectory_msgs)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
