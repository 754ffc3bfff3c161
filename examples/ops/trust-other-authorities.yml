# Makes a second authority beside each of the three, and trusts both. See docs/kubernetes-runbooks.md.
- type: replace
  path: /instance_groups/name=master/jobs/name=kube-apiserver/properties/tls/ca
  value: ((cluster-ca.certificate))((other-cluster-ca.certificate))

- type: replace
  path: /instance_groups/name=master/jobs/name=kube-apiserver/properties/tls/front-proxy
  value:
    ca: ((front-proxy-ca.certificate))((other-front-proxy-ca.certificate))
    certificate: ((front-proxy-client.certificate))
    private_key: ((front-proxy-client.private_key))

- type: replace
  path: /instance_groups/name=master/jobs/name=kube-apiserver/properties/etcd/tls
  value:
    ca: ((etcd-ca.certificate))((other-etcd-ca.certificate))
    certificate: ((etcd-client.certificate))
    private_key: ((etcd-client.private_key))

- type: replace
  path: /instance_groups/name=master/jobs/name=etcd/properties/tls/ca
  value: ((etcd-ca.certificate))((other-etcd-ca.certificate))

- type: replace
  path: /variables/-
  value: {name: other-cluster-ca, type: certificate, options: {is_ca: true, common_name: kubernetes, duration: 3650}}

- type: replace
  path: /variables/-
  value: {name: other-front-proxy-ca, type: certificate, options: {is_ca: true, common_name: front-proxy, duration: 3650}}

- type: replace
  path: /variables/-
  value: {name: other-etcd-ca, type: certificate, options: {is_ca: true, common_name: etcd, duration: 3650}}
