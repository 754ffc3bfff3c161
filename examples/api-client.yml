# boshpack job render kube-scheduler --props examples/api-client.yml
# It serves for kube-proxy, kubectl and apply too.
api-token: example-token
tls:
  kubernetes:
    ca: |
      -----BEGIN CERTIFICATE-----
      MIIBCDCBu6ADAgECAhRnvVBOxtOU44NaRQAMP+dVVkSF9TAFBgMrZXAwEjEQMA4G
      A1UEAwwHZXhhbXBsZTAgFw0yNzAxMDIwODM4MjNaGA8yMTI2MTIwOTA4MzgyM1ow
      EjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAMR2te/vpR460jafUEq8QO6c
      0zkt9zglIOKS8aL4JUPIoyEwHzAdBgNVHQ4EFgQUF/p08ApVt6xeqsbJmJ7xgw/r
      ZYswBQYDK2VwA0EA8f/L4U+rCTG+hWMbYnipTEb0Wj/k0T3zSHwoPbhEnu3tK71g
      7rlY7U7kmdv7tum+zDjNwiU2e7vXWJazaGH7DA==
      -----END CERTIFICATE-----
