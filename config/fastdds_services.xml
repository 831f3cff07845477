<?xml version="1.0" encoding="UTF-8"?>
<!-- A client can find a service before the service has found the client. Fast DDS then waits this long to
     reply, and drops the reply after that. Its default of 0.1 s loses a new client's first goal now and then. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <max_blocking_time><sec>3</sec></max_blocking_time>
      </reliability>
    </qos>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_writer>
</profiles>
