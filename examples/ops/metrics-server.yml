# Runs metrics-server, for `kubectl top` and autoscaling.
- type: replace
  path: /instance_groups/name=master/jobs/name=apply/properties/metrics-server?/enabled
  value: true
