# boshpack job render kube-apiserver --props examples/kube-apiserver.yml
tls:
  ca: &certificate |
    -----BEGIN CERTIFICATE-----
    MIIBCDCBu6ADAgECAhRnvVBOxtOU44NaRQAMP+dVVkSF9TAFBgMrZXAwEjEQMA4G
    A1UEAwwHZXhhbXBsZTAgFw0yNzAxMDIwODM4MjNaGA8yMTI2MTIwOTA4MzgyM1ow
    EjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAMR2te/vpR460jafUEq8QO6c
    0zkt9zglIOKS8aL4JUPIoyEwHzAdBgNVHQ4EFgQUF/p08ApVt6xeqsbJmJ7xgw/r
    ZYswBQYDK2VwA0EA8f/L4U+rCTG+hWMbYnipTEb0Wj/k0T3zSHwoPbhEnu3tK71g
    7rlY7U7kmdv7tum+zDjNwiU2e7vXWJazaGH7DA==
    -----END CERTIFICATE-----
  server: &pair
    ca: *certificate
    certificate: *certificate
    private_key: &key |
      -----BEGIN PRIVATE KEY-----
      the key goes here
      -----END PRIVATE KEY-----
  kubelet-client: *pair
etcd:
  tls: *pair
  servers: ["https://etcd.example.com:2379"]
service-account:
  private-key: *key
encryption:
  keys:
  - {name: first, secret: an-example-key-of-32-characters.}
tokens:
  admin: example-admin-token
  kube-controller-manager: example-controller-token
  kube-scheduler: example-scheduler-token
  kubelet: example-kubelet-token
