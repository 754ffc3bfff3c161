job: kubectl
props_files: [../examples/api-client.yml]

tests:
- it: acts as the administrator
  props: {api-url: "https://lb.test"}
  file: config/kubeconfig
  expect:
  - {path: /users/name=admin/user/token, equals: example-token}
  - {path: /clusters/0/cluster/server, equals: "https://lb.test"}
