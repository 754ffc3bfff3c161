# Lets in kubelets that have no identity of their own: kubo's, and those of release 0.1.0 while they are upgraded.
# Root on any of their VMs can take over the cluster, so leave it out once there are none.
- type: replace
  path: /instance_groups/name=master/jobs/name=kube-apiserver/properties/tokens/kubelet-drain?
  value: ((kubelet-drain-token))

- type: replace
  path: /instance_groups/name=master/jobs/name=kube-apiserver/properties/verify-kubelets?
  value: false

- type: replace
  path: /instance_groups/name=master/jobs/name=apply/properties/rbac?/shared-kubelet-identity
  value: true

- type: replace
  path: /variables/-
  value: {name: kubelet-drain-token, type: password}
