job: cloud-provider
props_files: [../examples/cloud-provider.yml]

tests:
- it: runs nothing
  expect: [{file: monit, equals: ""}]

- it: refuses a cloud-config that is text
  props: {cloud-config: "[Global]"}
  expect: [error: cloud-config]
