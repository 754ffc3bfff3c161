job: node-signer
props_files: [../examples/api-client.yml]
props:
  secret: the-secret-of-the-signer
  authority:
    certificate: |
      -----BEGIN CERTIFICATE-----
      MIIBCDCBu6ADAgECAhRnvVBOxtOU44NaRQAMP+dVVkSF9TAFBgMrZXAwEjEQMA4G
      A1UEAwwHZXhhbXBsZTAgFw0yNzAxMDIwODM4MjNaGA8yMTI2MTIwOTA4MzgyM1ow
      EjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAMR2te/vpR460jafUEq8QO6c
      0zkt9zglIOKS8aL4JUPIoyEwHzAdBgNVHQ4EFgQUF/p08ApVt6xeqsbJmJ7xgw/r
      ZYswBQYDK2VwA0EA8f/L4U+rCTG+hWMbYnipTEb0Wj/k0T3zSHwoPbhEnu3tK71g
      7rlY7U7kmdv7tum+zDjNwiU2e7vXWJazaGH7DA==
      -----END CERTIFICATE-----
    private_key: "-----BEGIN PRIVATE KEY-----\nkey\n-----END PRIVATE KEY-----"
links:
  api: {instances: [{address: 10.0.0.2}], properties: {port: 8443, tls: {ca: linked}}}

tests:
- it: keeps its secret out of the process's arguments and variables
  props: {api-url: "https://lb.test"}
  expect:
  - {file: config/secret, matches: '\Athe-secret-of-the-signer-----BEGIN CERTIFICATE'}
  - {file: config/bpm.yml, not_contains: the-secret}

- it: refuses a secret that could be guessed
  props: {secret: short}
  expect: [error: secret]
