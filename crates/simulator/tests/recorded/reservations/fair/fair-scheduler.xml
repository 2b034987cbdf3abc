<allocations>
  <queue name="a"/>
  <queue name="b"><minResources>20480 mb, 4 vcores</minResources></queue>
</allocations>
