<allocations>
  <queue name="a"><maxAMShare>0.2</maxAMShare></queue>
  <queue name="b"><maxRunningApps>2</maxRunningApps><maxResources>40%</maxResources></queue>
  <user name="bo"><maxRunningApps>1</maxRunningApps></user>
</allocations>
