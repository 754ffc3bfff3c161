# For a vars store. Takes out the certificates that the authorities signed, so that the next deploy makes new ones.
- type: remove
  path: /kube-apiserver

- type: remove
  path: /kubelet-client

- type: remove
  path: /front-proxy-client

- type: remove
  path: /etcd-member

- type: remove
  path: /etcd-client
