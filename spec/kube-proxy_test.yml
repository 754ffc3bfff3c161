job: kube-proxy
props_files: [../examples/api-client.yml]
file: bin/kube-proxy_ctl

tests:
- it: is named as its Node is
  expect:
  - {contains: "node='192.0.2.10'"}
  - {contains: --proxy-mode=iptables}
  - {not_contains: --cluster-cidr}

- it: takes its own settings
  props: {api-url: "https://lb.test", mode: nftables, node-name: gce-instance, pod-cidr: 10.200.0.0/16, healthz-port: 10356, k8s-args: {v: 3}}
  expect:
  - {contains: --proxy-mode=nftables}
  - {contains: computeMetadata/v1/instance/name}
  - {contains: --cluster-cidr=10.200.0.0/16}
  - {contains: "'--v=3'"}
  - {file: config/hooks.yml, path: /post-start/0/http/url, equals: "http://127.0.0.1:10356/livez"}

- it: waits on the only master for the other Nodes to reconnect
  instance: {id: a}
  links: {api: {instances: [{id: a, address: a.test}], properties: {port: 8443, tls: {ca: linked}}}}
  expect: [{file: config/hooks.yml, contains: await-other-nodes}]

- it: does not wait where another master served them meanwhile
  instance: {id: a}
  links: {api: {instances: [{id: a, address: a.test}, {id: b, address: b.test}], properties: {port: 8443, tls: {ca: linked}}}}
  expect: [{file: config/hooks.yml, not_contains: await-other-nodes}]
