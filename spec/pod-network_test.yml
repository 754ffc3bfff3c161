job: pod-network
props_files: [../examples/api-client.yml]

tests:
- it: hands its settings to the script
  props: {api-url: "https://lb.test", pod-cidr: 10.200.0.0/16, port: 8472, mtu: 1400, cni: {conf-dir: /etc/cni/net.d}}
  file: bin/pod-network_ctl
  expect:
  - {contains: POD_CIDR=10.200.0.0/16}
  - {contains: PORT=8472}
  - {contains: MTU=1400}
  - {file: config/hooks.yml, path: /post-start/0/file/path, equals: /etc/cni/net.d/10-pod-network.conflist}

- it: needs a pod network
  expect: [error: pod-cidr]
