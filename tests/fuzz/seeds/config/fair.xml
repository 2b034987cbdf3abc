<allocations>
<queue name="a" type="parent"><weight>2.5</weight><minResources>1024 mb, 1 vcores</minResources>
<maxResources>vcores=50%, memory-mb=40%</maxResources><schedulingPolicy>drf</schedulingPolicy>
<queue name="b"><maxAMShare>0.5</maxAMShare><aclSubmitApps>ann ops</aclSubmitApps></queue></queue>
<user name="ann"><maxRunningApps>3</maxRunningApps></user>
<queuePlacementPolicy><rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule><rule name="default"/></queuePlacementPolicy>
</allocations>
