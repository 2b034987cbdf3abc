<configuration>
  <property><name>yarn.scheduler.fair.reservable-nodes</name><value>0.5</value></property>
</configuration>
