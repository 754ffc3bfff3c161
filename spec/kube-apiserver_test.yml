job: kube-apiserver
props_files: [../examples/kube-apiserver.yml]
file: config/bpm.yml

tests:
- it: is safe by default
  expect:
  - {contains: --authentication-config=}
  - {file: config/authentication.yml, path: /anonymous/conditions, equals: [{path: /livez}, {path: /readyz}]}
  - {contains: --kubelet-certificate-authority=}
  - {file: config/admission.yml, path: /plugins/name=PodSecurity/configuration/defaults/enforce, equals: baseline}
  - {file: config/tokens.csv, not_contains: kubelet-drain}
  - {path: /processes/0/args, contains: "--authorization-mode=Node,RBAC"}
  - {path: /processes/0/args, contains: "--enable-admission-plugins=NodeRestriction,DenyServiceExternalIPs"}
  - {path: /processes/0/args, contains: --encryption-provider-config=/var/vcap/jobs/kube-apiserver/config/encryption.yml}
  - {not_contains: example-admin-token}
  - {not_contains: requestheader}
  - {file: config/encryption.yml, path: /resources/0/resources, equals: [secrets]}
  - {file: config/encryption.yml, path: /resources/0/providers/0/secretbox/keys/0/secret, equals: YW4tZXhhbXBsZS1rZXktb2YtMzItY2hhcmFjdGVycy4=}

- it: finds etcd and its events store through the link, in a steady order
  props: {etcd: {servers: null}}
  links:
    etcd:
      instances: [{address: b.test}, {address: a.test}]
      properties: {client-port: 2379, events: {enabled: true, client-port: 2369}}
  expect:
  - {path: /processes/0/args, contains: "--etcd-servers=https://a.test:2379,https://b.test:2379"}
  - {path: /processes/0/args, contains: "--etcd-servers-overrides=/events#https://a.test:2369;https://b.test:2369"}

- it: uses only the member on its own VM, and waits for it
  props: {etcd: {servers: null}}
  instance: {id: b}
  links:
    etcd:
      instances: [{id: a, address: a.test}, {id: b, address: b.test}]
      properties: {client-port: 2379}
  expect:
  - {path: /processes/0/args, contains: "--etcd-servers=https://127.0.0.1:2379"}
  - {file: bin/kube-apiserver, contains: "await 'https://127.0.0.1:2379'"}
  - {file: monit, contains: "depends on etcd\n"}

- it: refuses all anonymous calls beside OIDC flags, which rule out an authentication file
  props: {k8s-args: {oidc-issuer-url: "https://login.test"}}
  expect: [contains: --anonymous-auth=false, not_contains: --authentication-config]

- it: takes an operator's authentication
  props: {authentication: {anonymous: {enabled: false, conditions: []}}}
  expect: [{file: config/authentication.yml, path: /anonymous/enabled, equals: false}]

- it: lets in kubelets with a shared identity when asked
  props: {verify-kubelets: false, tokens: {kubelet-drain: example-drain-token}}
  expect:
  - {not_contains: --kubelet-certificate-authority}
  - {file: config/tokens.csv, contains: '"example-drain-token","kubelet-drain"'}

- it: needs etcd from somewhere
  props: {etcd: {servers: null}}
  expect: [error: "link 'etcd'"]

- it: takes the cluster's own settings
  props:
    port: 6443
    service-cidr: 10.96.0.0/12
    cluster-domain: k8s.test
    allow-privileged: false
    runtime-config: {api/beta: false}
    admission: {enable: [AlwaysPullImages], disable: [DefaultStorageClass], configuration: {EventRateLimit: {kind: Configuration}}}
    etcd: {events-servers: ["https://events.test:2379"]}
    encryption: {resources: [secrets, configmaps]}
    http_proxy: http://a.test
    https_proxy: http://b.test
    no_proxy: c.test
  expect:
  - {contains: --secure-port=6443}
  - {contains: --service-cluster-ip-range=10.96.0.0/12}
  - {contains: "--service-account-issuer=https://kubernetes.default.svc.k8s.test"}
  - {contains: --allow-privileged=false}
  - {contains: --runtime-config=api/beta=false}
  - {contains: "--enable-admission-plugins=NodeRestriction,AlwaysPullImages"}
  - {contains: --disable-admission-plugins=DefaultStorageClass}
  - {contains: "/events#https://events.test:2379"}
  - {path: /processes/0/env/HTTPS_PROXY, equals: "http://b.test"}
  - {file: config/admission.yml, path: /plugins/name=EventRateLimit/configuration/kind, equals: Configuration}
  - {file: config/encryption.yml, path: /resources/0/resources, equals: [secrets, configmaps]}
  - {file: config/hooks.yml, path: /post-start/0/http/url, equals: "https://127.0.0.1:6443/readyz"}

- it: lets an operator change, remove and reorder flags one by one
  props:
    k8s-args:
      v: 4
      profiling: {remove: true}
      kubelet-preferred-address-types: {InternalDNS: {order: 5}, ExternalIP: {remove: true}}
  expect:
  - {path: /processes/0/args, contains: --v=4}
  - {not_contains: --profiling}
  - {path: /processes/0/args, contains: "--kubelet-preferred-address-types=InternalDNS,InternalIP,Hostname"}

- it: writes a line for each user who has a token
  file: config/tokens.csv
  props:
    tokens: {kube-proxy: example-proxy-token, pod-network: example-network-token}
    users: {ci: {token: 'a "quoted", long token', groups: [a, b]}}
  expect:
  - {contains: "\"a \"\"quoted\"\", long token\",\"ci\",\"ci\",\"a,b\"\n"}
  - {contains: '"example-proxy-token","system:kube-proxy"'}
  - {contains: '"example-network-token","pod-network"'}

- it: writes an ABAC policy
  props:
    authorization: {modes: [RBAC, ABAC], abac: {full-access-users: [ada], read-only-users: [bob]}}
  expect:
  - {contains: --authorization-policy-file=}
  - {file: config/abac.jsonl, matches: '"resource":"\*","user":"ada"'}
  - {file: config/abac.jsonl, matches: '"readonly":true,"resource":"\*","user":"bob"'}

- it: accepts an earlier key's tokens, and serves extension APIs when it has the certificate
  props:
    service-account:
      issuer: https://issuer.test
      other-public-keys: ["-----BEGIN PUBLIC KEY-----\nearlier\n-----END PUBLIC KEY-----"]
    tls:
      front-proxy:
        ca: &certificate |
          -----BEGIN CERTIFICATE-----
          MIIBCDCBu6ADAgECAhRnvVBOxtOU44NaRQAMP+dVVkSF9TAFBgMrZXAwEjEQMA4G
          A1UEAwwHZXhhbXBsZTAgFw0yNzAxMDIwODM4MjNaGA8yMTI2MTIwOTA4MzgyM1ow
          EjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAMR2te/vpR460jafUEq8QO6c
          0zkt9zglIOKS8aL4JUPIoyEwHzAdBgNVHQ4EFgQUF/p08ApVt6xeqsbJmJ7xgw/r
          ZYswBQYDK2VwA0EA8f/L4U+rCTG+hWMbYnipTEb0Wj/k0T3zSHwoPbhEnu3tK71g
          7rlY7U7kmdv7tum+zDjNwiU2e7vXWJazaGH7DA==
          -----END CERTIFICATE-----
        certificate: *certificate
        private_key: "-----BEGIN PRIVATE KEY-----\nproxy\n-----END PRIVATE KEY-----"
  expect:
  - {contains: "--service-account-issuer=https://issuer.test"}
  - {contains: --requestheader-allowed-names=front-proxy-client}
  - {file: config/service-account-keys.pem, contains: earlier}

- it: turns auditing off
  props: {audit: {rules: []}}
  expect: [not_contains: --audit]

- it: writes extra files as they are
  props: {files: {oidc-ca.pem: "it's $HOME"}}
  expect:
  - {file: bin/pre-start, contains: "printf %s 'it'\\''s $HOME' > \"$folder\"/'oidc-ca.pem'"}

- it: refuses a file outside its folder
  props: {files: {../x: text}}
  expect: [error: files]

- it: refuses an encryption key of the wrong length
  props: {encryption: {keys: [{name: first, secret: short}]}}
  expect: [error: encryption.keys]

- it: refuses a pod network that is no network
  props: {pod-cidr: 10.200.0.0}
  expect: [error: pod-cidr]
