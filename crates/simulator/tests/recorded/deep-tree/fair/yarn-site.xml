<configuration>
  <property><name>yarn.scheduler.fair.assignmultiple</name><value>true</value></property>
  <property><name>yarn.scheduler.fair.sizebasedweight</name><value>true</value></property>
</configuration>
