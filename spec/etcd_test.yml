job: etcd
props_files: [../examples/etcd.yml]
instance: {id: b, address: b.test, bootstrap: false}
links:
  etcd:
    instances: [{id: c, address: c.test}, {id: b, address: b.test}, {id: a, address: a.test}]

tests:
- it: demands certificates of clients and peers, and keeps its data on the persistent disk
  file: config/bpm.yml
  expect:
  - {contains: --client-cert-auth=true}
  - {contains: --peer-client-cert-auth=true}
  - {not_contains: "http://"}
  - {contains: --data-dir=/var/vcap/store/etcd/etcd}
  - {path: /processes/1, exists: false}

- it: tells its hooks of the other members
  file: config/hooks.yml
  props: {client-port: 3379, peer-port: 3380, hook-timeout: 1m}
  expect:
  - {path: /pre-start/2/etcd-join, contains: {bootstrap: false, timeout: 1m}}
  - {path: /drain/0/etcd-drain/cluster/others, equals: ["https://a.test:3379", "https://c.test:3379"]}
  - {path: /drain/0/etcd-drain/cluster/peer-url, equals: "https://b.test:3380"}

- it: runs a second cluster for events
  props: {events: {enabled: true, client-port: 4379, peer-port: 4380}, args: {heartbeat-interval: 250}}
  expect:
  - {file: monit, contains: check process etcd-events}
  - {file: config/bpm.yml, path: /processes/name=etcd-events/args, contains: "--advertise-client-urls=https://b.test:4379"}
  - {file: config/bpm.yml, path: /processes/name=etcd-events/args, contains: --heartbeat-interval=250}
  - {file: config/hooks.yml, path: /drain/1/etcd-drain/cluster/peer-url, equals: "https://b.test:4380"}

- it: lets only the first instance found a cluster
  file: config/hooks.yml
  props: {found-at: 1800000000}
  expect: [not_contains: found-at]

- it: passes the request for a cluster to the first instance
  props: {found-at: 1800000000}
  instance: {bootstrap: true}
  expect: [{file: config/hooks.yml, path: /pre-start/2/etcd-join/found-at, equals: 1800000000}]
