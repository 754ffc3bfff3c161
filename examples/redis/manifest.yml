name: cache

releases:
- {name: redis, version: latest}
- {name: bpm, version: latest}

stemcells:
- {alias: default, os: ubuntu-noble, version: latest}

features: {use_dns_addresses: true}

update: {canaries: 1, max_in_flight: 2, canary_watch_time: 1000-60000, update_watch_time: 1000-60000}

instance_groups:
- name: redis
  instances: 2
  azs: [z1]
  vm_type: default
  stemcell: default
  persistent_disk: 1024
  networks: [{name: default}]
  jobs:
  - {name: bpm, release: bpm}
  - name: redis
    release: redis
    properties: {password: ((redis_password))}

- name: smoke-test
  lifecycle: errand
  instances: 1
  azs: [z1]
  vm_type: default
  stemcell: default
  networks: [{name: default}]
  jobs:
  - {name: smoke-test, release: redis}

variables:
- {name: redis_password, type: password}
