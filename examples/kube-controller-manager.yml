# boshpack job render kube-controller-manager --props examples/kube-controller-manager.yml
api-token: example-controller-token
service-account-private-key: the key that signs tokens
cluster-signing:
  certificate: the signing authority
  private_key: the signing authority's key
tls:
  kubernetes:
    ca: the authority of the API server

horizontal-pod-autoscaler:
  sync-period: 30s
