# What a consumer makes of the cloud-provider job's link.
job: kubelet
props_files: [../examples/kubelet.yml]
file: config/cloud-provider.ini

tests:
- it: leaves the cloud's files empty with no link
  expect:
  - {equals: ""}
  - {file: config/service_key.json, equals: ""}
  - {file: config/openstack-ca.crt, equals: ""}

- it: writes each section, and escapes values
  links:
    cloud-provider:
      instances: []
      properties:
        cloud-provider: {type: openstack, openstack: {ca-file: the authority}}
        cloud-config: {Global: {password: 'a"b\c', port: 443}}
  expect:
  - equals: |
      [Global]
      password="a\"b\\c"
      port="443"
  - {file: config/openstack-ca.crt, equals: the authority}

- it: writes YAML for Azure
  links:
    cloud-provider: {instances: [], properties: {cloud-provider: {type: Azure}, cloud-config: {tenantId: one}}}
  expect: [equals: "tenantId: one\n"]

- it: makes a section of the cloud's own settings, without its key
  links:
    cloud-provider: {instances: [], properties: {cloud-provider: {type: gce, gce: {project-id: one, service_key: "{}"}}}}
  expect:
  - {equals: "[Global]\nproject-id=\"one\"\n"}
  - {file: config/service_key.json, equals: "{}"}
  - {file: bin/kubelet_ctl, contains: GOOGLE_APPLICATION_CREDENTIALS=/var/vcap/jobs/kubelet/config/service_key.json}

- it: sorts OpenStack's own settings into sections
  links:
    cloud-provider:
      instances: []
      properties: {cloud-provider: {type: openstack, openstack: {region: one, ca-file: text, trust-device-path: false}}}
  expect:
  - equals: |
      [Global]
      ca-file="/var/vcap/jobs/kubelet/config/openstack-ca.crt"
      region="one"
      [BlockStorage]
      trust-device-path="false"

- it: sorts vSphere's own settings into sections
  links:
    cloud-provider: {instances: [], properties: {cloud-provider: {type: vsphere, vsphere: {port: 443, scsicontrollertype: pvscsi}}}}
  expect: [equals: "[Global]\nport=\"443\"\n[Disk]\nscsicontrollertype=\"pvscsi\"\n[Workspace]\n"]

- it: exports AWS's keys
  links:
    cloud-provider: {instances: [], properties: {cloud-provider: {type: aws, aws: {access_key_id: id, secret_access_key: a$b}}}}
  expect:
  - {file: bin/kubelet_ctl, contains: "export 'AWS_SECRET_ACCESS_KEY=a$b'"}
  - {not_contains: a$b}
