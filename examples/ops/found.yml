# Asks for a new, empty cluster. Give it to the first deploy only, with -v now=$(date +%s).
- type: replace
  path: /instance_groups/name=master/jobs/name=etcd/properties/found-at?
  value: ((now))
