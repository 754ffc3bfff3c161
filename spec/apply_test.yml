job: apply
props_files: [../examples/api-client.yml]

tests:
- it: grants the roles first, and applies no empty file
  file: config/hooks.yml
  expect:
  - {file: manifests/rbac.yml, snapshot: true}
  - {path: /post-start/1/command/run, contains: --filename=/var/vcap/jobs/apply/manifests/rbac.yml}
  - {not_matches: "operator|storage-classes|node-local|metrics"}

- it: lets kubelets share an identity when asked
  props: {rbac: {shared-kubelet-identity: true}}
  expect:
  - {file: manifests/rbac.yml, matches: 'name: "system:node" }\nsubjects: \[\{"kind":"User","name":"kubelet"'}

- it: joins fragments by target, in order, after the manifests
  props:
    api-url: https://lb.test
    timeout: 1m
    manifests: [{kind: First}, "kind: Second"]
    fragments:
    - {target: b, order: 1, content: "kind: Fourth"}
    - {target: a, order: 10, content: "data: {}"}
    - {target: a, order: 9, content: "kind: Third"}
  expect:
  - file: manifests/operator.yml
    equals: "---\nkind: First\n---\nkind: Second\n---\nkind: Third\ndata: {}\n---\nkind: Fourth\n"
  - {file: config/hooks.yml, path: /post-start/4/command/run, contains: --force-conflicts=false}
  - {file: config/hooks.yml, path: /post-start/4/command/timeout, equals: 1m}

- it: forces the operator's objects when asked
  props: {force: true, manifests: [{kind: First}]}
  expect: [{file: config/hooks.yml, not_contains: --force-conflicts=false}]

- it: installs no DNS in the manual mode
  props: {dns: {mode: manual}}
  expect: [{file: config/hooks.yml, not_contains: dns}]

- it: sets up DNS as the kubelets expect it
  file: manifests/dns.yml
  props:
    dns:
      mode: coredns_dual
      ip: 10.100.200.3
      secondary-ip: 10.100.200.4
      domain: k8s.test
      stub-domains: {corp.test: [10.0.0.53, 10.0.1.53]}
      min-replicas: 2
      node-local: {enabled: true, ip: 169.254.25.10}
  expect:
  - {contains: kubernetes k8s.test in-addr.arpa}
  - {contains: forward . 10.0.0.53 10.0.1.53}
  - {contains: 'clusterIP: "10.100.200.4"'}
  - {file: manifests/dns-autoscaler.yml, contains: "[1, 1],\n    [48, 3],"}
  - {file: manifests/dns-autoscaler.yml, contains: "[2, 2]]}"}
  - {contains: "bosh {\n      errors\n      forward . 169.254.0.2"}
  - {file: manifests/node-local-dns.yml, contains: bind 169.254.25.10}
  - {file: manifests/node-local-dns.yml, contains: forward . 10.100.200.3}

- it: names images by version and registry
  props: {kubernetes-version: 1.36.0, registry: {default: all.test, overrides: {quay.io: other.test}}}
  expect:
  - {file: manifests/dns.yml, contains: '"all.test/coredns/coredns:v1.14.2"'}
  - {file: manifests/dns-autoscaler.yml, contains: all.test/cpa/}

- it: takes an operator's images
  props: {images: {coredns: own.test/a, dns-autoscaler: own.test/b, node-local-dns: own.test/c}}
  expect:
  - {file: manifests/dns.yml, contains: own.test/a}
  - {file: manifests/dns-autoscaler.yml, contains: own.test/b}
  - {file: manifests/node-local-dns.yml, contains: own.test/c}

- it: merges storage classes over the cloud's default
  file: manifests/storage-classes.yml
  props:
    cloud-provider: aws
    storage-classes: {standard: {parameters: {type: gp3}}, slow: {provisioner: other.test}}
  expect:
  - {document: 0, path: /, contains: {provisioner: ebs.csi.aws.com, parameters: {type: gp3}}}
  - {document: 1, path: /metadata, equals: {name: slow}}

- it: refuses NetworkPolicies unless told that they are enforced
  props: {network-policies-enforced: true}
  expect: [{file: manifests/policies.yml, document: 0, path: /spec/validations/0/expression, equals: "true"}]

- it: runs metrics-server when asked
  props: {metrics-server: {enabled: true}, images: {metrics-server: own.test/d}}
  expect:
  - {file: config/hooks.yml, contains: manifests/metrics-server.yml}
  - {file: manifests/metrics-server.yml, contains: own.test/d}
  - {file: manifests/metrics-server.yml, not_contains: kubelet-insecure-tls}

- it: leaves BOSH's domain out when asked
  props: {dns: {stub-domains: {bosh: {remove: true}}}}
  expect: [{file: manifests/dns.yml, not_contains: 169.254.0.2}]
