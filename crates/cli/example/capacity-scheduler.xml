<?xml version="1.0"?>
<!-- Three teams share ten nodes. Each queue has a setting that its team will complain about. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>etl,reports,adhoc</value>
  </property>

  <!-- etl may borrow most of the cluster, and nothing takes it back: the others wait for it. -->
  <property>
    <name>yarn.scheduler.capacity.root.etl.capacity</name>
    <value>50</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.etl.user-limit-factor</name>
    <value>2</value>
  </property>

  <!-- reports has one user, whom the default user-limit-factor of 1 holds to these 30% even
       while the rest of the cluster is idle. -->
  <property>
    <name>yarn.scheduler.capacity.root.reports.capacity</name>
    <value>30</value>
  </property>

  <!-- adhoc runs many short jobs, but their masters may take only a tenth of it: jobs sit in
       ACCEPTED beside free nodes. -->
  <property>
    <name>yarn.scheduler.capacity.root.adhoc.capacity</name>
    <value>20</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.adhoc.maximum-capacity</name>
    <value>25</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.adhoc.maximum-am-resource-percent</name>
    <value>0.1</value>
  </property>
</configuration>
