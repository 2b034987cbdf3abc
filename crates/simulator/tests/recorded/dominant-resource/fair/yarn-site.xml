<configuration>
  <property><name>yarn.scheduler.fair.assignmultiple</name><value>true</value></property>
  <property><name>yarn.scheduler.fair.dynamic.max.assign</name><value>false</value></property>
  <property><name>yarn.scheduler.fair.max.assign</name><value>2</value></property>
</configuration>
