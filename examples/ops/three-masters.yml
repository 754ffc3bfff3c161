# A master in each zone. The cluster keeps working when any one is lost.
- type: replace
  path: /instance_groups/name=master/instances
  value: 3
