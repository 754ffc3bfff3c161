# Ubuntu noble, where systemd owns the cgroups. It goes before single-node.yml.
- type: replace
  path: /stemcells/alias=default/os
  value: ubuntu-noble

- type: replace
  path: /instance_groups/name=master/jobs/name=containerd/properties/cgroups?/driver
  value: systemd

- type: replace
  path: /instance_groups/name=master/jobs/name=kubelet/properties/cgroups?/driver
  value: systemd

- type: replace
  path: /instance_groups/name=worker/jobs/name=containerd/properties/cgroups?/driver
  value: systemd

- type: replace
  path: /instance_groups/name=worker/jobs/name=kubelet/properties/cgroups?/driver
  value: systemd
