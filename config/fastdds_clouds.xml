<?xml version="1.0" encoding="UTF-8"?>
<!-- For a process that publishes large clouds. Fast DDS sends through 0.5 MB of shared memory, which a cloud
     overruns: a reliable one then comes late, and a best-effort one is lost. This gives it 32 MB.
     It also queues 16,384 incoming messages in place of 512, so that a burst of objects is not cut short,
     and offers an unacknowledged message again after 50 ms in place of 3 s.
     The service profile is that of fastdds_services.xml, since a process reads only one file. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>clouds</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>16384</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="clouds" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>clouds</transport_id></userTransports>
    </rtps>
  </participant>
  <data_writer profile_name="topic" is_default_profile="true">
    <times><heartbeatPeriod><sec>0</sec><nanosec>50000000</nanosec></heartbeatPeriod></times>
  </data_writer>
  <data_writer profile_name="service">
    <qos><reliability><max_blocking_time><sec>3</sec></max_blocking_time></reliability></qos>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_writer>
</profiles>
