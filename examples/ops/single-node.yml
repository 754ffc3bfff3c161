# One VM, which runs the control plane and the pods.
- type: remove
  path: /instance_groups/name=worker

- type: replace
  path: /instance_groups/name=master/jobs/name=kubelet/properties/taints?
  value: []

- type: replace
  path: /instance_groups/name=master/jobs/name=apply/properties/dns?/min-replicas
  value: 1
