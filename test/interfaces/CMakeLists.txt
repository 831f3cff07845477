# Builds one package's message definitions for rclpy alone. `lay_out` links this file into each package.
cmake_minimum_required(VERSION 3.16)
get_filename_component(name "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
project(${name})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
ament_package_xml()
foreach(dependency ${${name}_BUILD_DEPENDS})
  find_package(${dependency} REQUIRED)
endforeach()

# Without the C++ bindings, and with few compiler runs, the build takes a fraction of the time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

file(GLOB definitions RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${name} ${definitions} DEPENDENCIES ${${name}_BUILD_DEPENDS})

# These repeat each other's static names.
get_target_property(descriptions ${name}__rosidl_generator_c SOURCES)
list(FILTER descriptions INCLUDE REGEX "__description.c$")
set_source_files_properties(${descriptions} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
