job: kube-scheduler
props_files: [../examples/api-client.yml]

tests:
- it: merges an operator's configuration and flags over its own
  props:
    api-url: https://lb.test
    leader-elect: false
    scheduler-configuration: {clientConnection: {qps: 100}}
    files: {a.txt: text}
    k8s-args: {v: 4}
  expect:
  - file: config/scheduler.yml
    path: /clientConnection
    equals: {kubeconfig: /var/vcap/jobs/kube-scheduler/config/kubeconfig, qps: 100}
  - {file: config/scheduler.yml, path: /leaderElection/leaderElect, equals: false}
  - {file: config/bpm.yml, path: /processes/0/args, contains: --v=4}
  - {file: config/kubeconfig, path: /clusters/0/cluster/server, equals: "https://lb.test"}
  - {file: bin/pre-start, contains: a.txt}

- it: needs a token
  props: {api-token: null}
  expect: [error: api-token]
