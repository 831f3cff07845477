<?xml version="1.0"?>
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="arm">
  <xacro:arg name="links" default="2"/>
  <xacro:property name="length" value="0.25"/>
  <xacro:macro name="segments" params="n">
    <xacro:if value="${n > 1}">
      <xacro:segments n="${n - 1}"/>
    </xacro:if>
    <link name="link${n}">
      <collision><origin xyz="0 0 ${length / 2}"/><geometry><sphere radius="0.05"/></geometry></collision>
    </link>
    <joint name="joint${n}" type="revolute">
      <parent link="link${n - 1}"/>
      <child link="link${n}"/>
      <origin xyz="0 0 ${length}"/>
      <axis xyz="0 1 0"/>
      <limit lower="${-pi / 2}" upper="${pi / 2}" effort="50" velocity="2.0"/>
    </joint>
  </xacro:macro>
  <link name="link0"/>
  <xacro:segments n="$(arg links)"/>
</robot>
