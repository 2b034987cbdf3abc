<?xml version="1.0"?>
<!-- What `niddy serve` adds to the queues of capacity-scheduler.xml for its demo. -->
<configuration>
  <!-- Two nodes have GPUs, and the label gpu. etl and adhoc share those, and each may borrow them all. -->
  <property name="yarn.resource-types" value="yarn.io/gpu"/>
  <property name="yarn.node-labels.enabled" value="true"/>
  <property name="yarn.scheduler.capacity.resource-calculator" value="org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"/>
  <property name="yarn.scheduler.capacity.root.accessible-node-labels.gpu.capacity" value="100"/>
  <property name="yarn.scheduler.capacity.root.etl.accessible-node-labels" value="gpu"/>
  <property name="yarn.scheduler.capacity.root.etl.accessible-node-labels.gpu.capacity" value="50"/>
  <property name="yarn.scheduler.capacity.root.adhoc.accessible-node-labels" value="gpu"/>
  <property name="yarn.scheduler.capacity.root.adhoc.accessible-node-labels.gpu.capacity" value="50"/>
  <property name="yarn.scheduler.capacity.root.adhoc.user-limit-factor" value="2"/>

  <!-- Preemption is quick enough for the demo's short tasks. -->
  <property name="yarn.resourcemanager.scheduler.monitor.enable" value="true"/>
  <property name="yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval" value="500"/>
  <property name="yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill" value="500"/>
  <property name="yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor" value="1"/>

  <!-- Priorities can be set. -->
  <property name="yarn.cluster.max-application-priority" value="10"/>
</configuration>
