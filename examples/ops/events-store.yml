# Keeps Events in an etcd cluster of their own. The API server learns of it through the link.
- type: replace
  path: /instance_groups/name=master/jobs/name=etcd/properties/events?/enabled
  value: true
