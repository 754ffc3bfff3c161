# Takes all of the release's own images from ((registry)).
- type: replace
  path: /instance_groups/name=master/jobs/name=apply/properties/registry?/default
  value: ((registry))

- type: replace
  path: /instance_groups/name=master/jobs/name=smoke-test/properties/registry?/default
  value: ((registry))

- type: replace
  path: /instance_groups/name=master/jobs/name=containerd/properties/registry?/default
  value: ((registry))

- type: replace
  path: /instance_groups/name=worker/jobs/name=containerd/properties/registry?/default
  value: ((registry))
