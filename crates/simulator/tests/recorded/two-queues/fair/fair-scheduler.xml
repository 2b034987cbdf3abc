<allocations>
  <queue name="a"><weight>3</weight></queue>
  <queue name="b"/>
</allocations>
