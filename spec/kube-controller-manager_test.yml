job: kube-controller-manager
props_files: [../examples/kube-controller-manager.yml]
file: config/bpm.yml

tests:
- it: starts the controller manager
  expect:
  - {snapshot: true}
  - {file: monit, snapshot: true}
  - {file: config/kubeconfig, path: /clusters/0/cluster/server, equals: "https://master.cfcr.internal:8443"}

- it: hands out the linked pod network
  links:
    api: {instances: [{name: master, address: 10.0.0.2}], properties: {port: 8443, pod-cidr: 10.200.0.0/16, service-cidr: 10.96.0.0/12}}
  expect:
  - {contains: --allocate-node-cidrs=true}
  - {contains: --cluster-cidr=10.200.0.0/16}
  - {contains: --service-cluster-ip-range=10.96.0.0/12}

- it: accepts the autoscaler's dropped settings, and keeps them from the daemon
  props:
    horizontal-pod-autoscaler: {downscale-delay: 2m, upscale-delay: 1m, use-rest-clients: true, tolerance: 0.2}
  expect:
  - {warning: upscale-delay}
  - {not_matches: "delay|rest-clients"}
  - {contains: --horizontal-pod-autoscaler-downscale-stabilization=2m}
  - {contains: --horizontal-pod-autoscaler-tolerance=0.2}

- it: takes its own settings
  props:
    api-url: https://lb.test
    cluster-name: blue
    leader-elect: false
    pod-cidr: 172.16.0.0/16
    service-cluster-cidr: 172.17.0.0/24
    logging-level: 0
    horizontal-pod-autoscaler: {downscale-stabilization: 1m}
    files: {a.txt: text}
    k8s-args: {secure-port: 10357}
  expect:
  - {contains: --cluster-name=blue}
  - {contains: --leader-elect=false}
  - {contains: --cluster-cidr=172.16.0.0/16}
  - {contains: --service-cluster-ip-range=172.17.0.0/24}
  - {contains: --v=0}
  - {contains: downscale-stabilization=1m}
  - {file: bin/pre-start, contains: a.txt}
  - {file: config/hooks.yml, path: /post-start/0/http/url, equals: "https://127.0.0.1:10357/healthz"}

- it: passes on proxies and the cloud's keys unchanged, and not the cloud's name
  props: {http_proxy: "a: b", https_proxy: "#$c", no_proxy: "*.test, 'd'"}
  links:
    cloud-provider: {instances: [], properties: {cloud-provider: {type: aws, aws: {access_key_id: "007"}}}}
  expect:
  - path: /processes/0/env
    contains: {http_proxy: "a: b", HTTPS_PROXY: "#$c", no_proxy: "*.test, 'd'", AWS_ACCESS_KEY_ID: "007"}
  - {not_contains: --cloud}

- it: opens the serial number on vSphere alone
  links:
    cloud-provider: {instances: [], properties: {cloud-provider: {type: vSphere}}}
  expect:
  - {path: /processes/0/hooks/pre_start, equals: /var/vcap/jobs/kube-controller-manager/bin/chmod-product-serial}

- it: signs nothing without an authority
  props: {cluster-signing: null}
  expect: [not_contains: --cluster-signing]
