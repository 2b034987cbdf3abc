<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <queue name="a"><weight>2</weight></queue>
  <queue name="b"/>
  <queue name="c"/>
</allocations>
