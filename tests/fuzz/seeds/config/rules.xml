<configuration>
<property name="yarn.scheduler.capacity.root.queues" value="a"/>
<property name="yarn.scheduler.capacity.root.a.capacity" value="100"/>
<property name="yarn.scheduler.capacity.mapping-rule-format" value="json"/>
<property name="yarn.scheduler.capacity.mapping-rule-json" value='{"rules":[{"type":"user","matches":"*","policy":"custom","customPlacement":"root.%user","fallbackResult":"skip"}]}'/>
</configuration>
