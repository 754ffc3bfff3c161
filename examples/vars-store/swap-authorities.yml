# For a vars store, which must be given with -l too. Makes each second authority the first.
- type: replace
  path: /cluster-ca
  value: ((other-cluster-ca))

- type: replace
  path: /other-cluster-ca
  value: ((cluster-ca))

- type: replace
  path: /front-proxy-ca
  value: ((other-front-proxy-ca))

- type: replace
  path: /other-front-proxy-ca
  value: ((front-proxy-ca))

- type: replace
  path: /etcd-ca
  value: ((other-etcd-ca))

- type: replace
  path: /other-etcd-ca
  value: ((etcd-ca))
