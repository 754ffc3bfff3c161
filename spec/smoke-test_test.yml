job: smoke-test
props_files: [../examples/api-client.yml]
links:
  api: {instances: [{address: 10.0.0.2}], properties: {port: 8443, tls: {ca: linked}}}
file: bin/run

tests:
- it: takes its image from a mirror, and looks up its own BOSH name
  props: {api-url: "https://lb.test", registry: {default: all.test, overrides: {registry.k8s.io: one.test}}, patience: 30}
  instance: {address: a.master.default.kubernetes.bosh}
  expect:
  - {contains: 'image: "one.test/e2e-test-images/busybox:'}
  - {contains: SECONDS + 30}
  - {contains: "nslookup -type=a 'a.master.default.kubernetes.bosh'."}

- it: looks up no BOSH name where addresses are IPs
  props: {image: own.test/busybox}
  instance: {address: 10.0.0.2, ip: 10.0.0.2}
  expect: [contains: own.test/busybox, not_contains: nslookup]
