# Kubernetes itself grants the controller manager, the scheduler and kube-proxy their roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bosh:kubelet-drain
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bosh:node-leave
rules:
# For drain, when an instance is deleted. NodeRestriction confines each node to its own.
- {apiGroups: [""], resources: [nodes], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:node-leave"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "bosh:node-leave" }
subjects: [{"kind":"Group","name":"system:nodes"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bosh:pod-network
rules:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:pod-network"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "bosh:pod-network" }
subjects: [{"kind":"User","name":"pod-network"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:kube-apiserver"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubelet-api-admin" }
subjects: [{"kind":"User","name":"kube-apiserver"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:kubelet-request"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper" }
subjects: [{"kind":"User","name":"kubelet"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:kubelet-renew"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient" }
subjects: [{"kind":"Group","name":"system:nodes"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:kubelet-approve"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:certificates.k8s.io:certificatesigningrequests:nodeclient" }
subjects: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:kubelet-shared"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node" }
subjects: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "bosh:kubelet-drain"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "bosh:kubelet-drain" }
subjects: []
