<allocations>
  <queue name="p"><maxResources>30720 mb, 30 vcores</maxResources>
    <queue name="x"><schedulingPolicy>fifo</schedulingPolicy></queue>
    <queue name="y"><weight>2.5</weight></queue>
  </queue>
  <queue name="q"><queue name="r"><queue name="z"/></queue><queue name="w"/></queue>
</allocations>
