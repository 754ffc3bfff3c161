# boshpack job render kubelet --props examples/kubelet.yml
api-token: example-kubelet-token
drain-api-token: example-drain-token
tls:
  kubelet:
    certificate: the kubelet's certificate
    private_key: the kubelet's key
  kubelet-client-ca:
    certificate: the authority of the kubelet's clients
  kubernetes:
    ca: the authority of the API server

kubectl-drain-timeout: 10m
labels:
  pool: batch
kubelet-configuration:
  serializeImagePulls: false
k8s-args:
  v: 2
