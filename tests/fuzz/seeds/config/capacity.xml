<configuration>
<property name="yarn.scheduler.capacity.root.queues" value="a,b"/>
<property><name>yarn.scheduler.capacity.root.a.capacity</name><value>${part}</value><final>true</final></property>
<property name="part" value="3w"/>
<property name="yarn.scheduler.capacity.root.b.capacity" value="1w"/>
<property name="yarn.scheduler.capacity.root.b.maximum-capacity" value="[memory=4096,vcores=50%]"/>
<property name="yarn.scheduler.capacity.root.a.acl_application_max_priority" value="[user=ann max_priority=5]"/>
<property name="yarn.scheduler.capacity.queue-mappings" value="u:%user:a,g:ops:b"/>
<property name="yarn.resource-types" value="gpu"/>
</configuration>
