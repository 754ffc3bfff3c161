job: kubelet
props_files: [../examples/kubelet.yml]
file: config/kubeletconfig.yml

tests:
- it: starts the kubelet
  expect:
  - {file: bin/kubelet_ctl, snapshot: true}
  - {file: config/hooks.yml, snapshot: true}
  - {snapshot: true}

- it: reaches the API server at kubo's address when there is no link
  file: config/kubeconfig
  expect:
  - {path: /clusters/0/cluster/server, equals: "https://master.cfcr.internal:8443"}
  - {file: config/kubeconfig-drain, path: /users/0/user/token, equals: example-drain-token}
  - {file: config/apiserver-ca.pem, equals: "the authority of the API server\n"}
  - {file: bin/kubelet_ctl, not_contains: --bootstrap-kubeconfig}

- it: takes the cluster's settings from the link, and then gets a certificate of its own
  props: {tls: {kubernetes: null, kubelet: null, kubelet-client-ca: null}}
  links: &api
    api:
      address: masters.test
      instances: [{name: master, address: 10.0.0.2}]
      properties: {port: 6443, tls: {ca: linked}, service-cidr: 10.96.0.0/12, cluster-domain: k8s.test}
    node-signer:
      instances: [{name: master, address: 10.0.0.2}]
      properties: {secret: the-secret-of-the-signer, authority: {certificate: linked}}
  expect:
  - {file: config/kubeconfig, path: /clusters/0/cluster/server, equals: "https://masters.test:6443"}
  - {file: config/apiserver-ca.pem, equals: "linked\n"}
  - {path: /clusterDNS, equals: [10.96.0.10]}
  - {path: /clusterDomain, equals: k8s.test}
  - {path: /rotateCertificates, equals: true}
  - {path: /tlsCertFile, equals: /var/vcap/data/kubelet/pki/kubelet.pem}
  - {file: config/kubelet-client-ca.pem, equals: "linked\n"}
  - {file: bin/kubelet_ctl, contains: ask-signer enrol}
  - {file: config/kubeconfig-drain, not_contains: token}
  - {file: config/ticket, matches: '^# 192\.0\.2\.10 \S+ \S+ 192\.0\.2\.10$'}
  - {file: config/ticket-key, matches: '\A[0-9a-f]{64}\s*\z'}

- it: cannot have an identity of its own without a signer
  links: {api: {instances: [{address: 10.0.0.2}], properties: {port: 6443, tls: {ca: linked}}}}
  expect: [error: needs the node-signer job]

- it: gets its certificate with the shared token when asked
  links: *api
  props: {own-identity: false}
  expect:
  - {file: bin/kubelet_ctl, contains: --bootstrap-kubeconfig}
  - {file: config/ticket-key, equals: ""}

- it: keeps pods from the clouds' metadata services
  expect: [{file: bin/prepare-host, contains: --destination 169.254.169.254 --jump DROP}]

- it: lifts the limits on pods when asked
  props: {pod-pids-limit: -1, seccomp-default: false, blocked-addresses: []}
  expect:
  - {path: /, contains: {podPidsLimit: -1, seccompDefault: false}}
  - {file: bin/prepare-host, not_contains: DROP}

- it: uses its own API server on a master
  links: *api
  instance: {name: master}
  expect:
  - {file: config/kubeconfig, path: /clusters/0/cluster/server, equals: "https://127.0.0.1:6443"}

- it: prefers what the operator sets to the link
  links: *api
  props: {api-url: "https://lb.test", rotate-certificates: false, dns: {ip: 10.96.0.53, domain: own.test}}
  expect:
  - {file: config/kubeconfig, path: /clusters/0/cluster/server, equals: "https://lb.test"}
  - {path: /rotateCertificates, equals: false}
  - {path: /clusterDNS, equals: [10.96.0.53]}
  - {path: /clusterDomain, equals: own.test}

- it: passes on tokens, proxies and flags unchanged
  file: bin/kubelet_ctl
  props:
    api-token: 'a "b" $c \d'
    http_proxy: http://me:pa$$@proxy.test
    https_proxy: it's
    no_proxy: a b
    k8s-args: {provider-id: "$(id) 'x'", exit-on-lock-contention: null, tls-cipher-suites: [A, B], feature-gates: {A: true}}
  expect:
  - {file: config/kubeconfig, path: /users/0/user/token, equals: 'a "b" $c \d'}
  - {contains: "export 'http_proxy=http://me:pa$$@proxy.test'"}
  - {contains: "export 'HTTPS_PROXY=it'\\''s'"}
  - {contains: "export 'NO_PROXY=a b'"}
  - {contains: "'--provider-id=$(id) '\\''x'\\'''"}
  - {contains: "'--exit-on-lock-contention'"}
  - {contains: "'--tls-cipher-suites=A,B'"}
  - {contains: "'--feature-gates=A=true'"}

- it: keeps dropped flags and clouds from the kubelet
  file: bin/kubelet_ctl
  props:
    cloud-provider: gce
    k8s-args: {docker-only: null, network-plugin: cni, cloud-config: /x, pod-infra-container-image: pause}
  expect:
  - {not_matches: "--(docker-only|network-plugin|cloud-config|cloud-provider)"}
  - {contains: --pod-infra-container-image}

- it: drops a flag from the version that removes it
  props: {kubernetes-version: 1.35.0, k8s-args: {pod-infra-container-image: pause}}
  expect: [{file: bin/kubelet_ctl, not_contains: --pod-infra-container-image}]

- it: drops the flags that an operator lists
  props: {dropped-flags: [old], k8s-args: {old: 1}}
  expect: [{file: bin/kubelet_ctl, not_contains: --old}]

- it: keeps its bootstrap kubeconfig apart even when kubo's flags name it
  props: {rotate-certificates: true, k8s-args: {kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig}}
  expect: [{file: bin/kubelet_ctl, contains: "'--kubeconfig=/var/vcap/data/kubelet/kubeconfig'"}]

- it: waits for an external cloud, under the name that the cloud knows
  props: {cloud-provider: external, node-name: hostname}
  expect:
  - {file: bin/kubelet_ctl, contains: "'--cloud-provider=external'"}
  - {file: bin/kubelet_ctl, contains: node=$(hostname)}
  - {file: config/hooks.yml, path: /post-start/1/kubernetes-node-ready/name, exists: false}

- it: tells post-start of an overridden name and of labels given as a flag
  file: config/hooks.yml
  props: {k8s-args: {hostname-override: Edge-1, node-labels: "a=b,node-role.kubernetes.io/edge="}}
  expect:
  - {file: bin/kubelet_ctl, contains: "node='Edge-1'"}
  - {path: /post-start/1/kubernetes-node-ready/name, equals: edge-1}
  - {path: /post-start/1/kubernetes-node-ready/labels, contains: {a: b, node-role.kubernetes.io/edge: ""}}

- it: gives no zone label for an Azure availability set
  instance: {az: Availability Sets}
  expect: [{file: config/hooks.yml, not_contains: bosh.zone}]

- it: labels the zone for vSphere
  props: {cloud-provider: vsphere}
  expect: [{file: bin/kubelet_ctl, contains: failure-domain.beta.kubernetes.io/zone=z1}]

- it: taints a master and reserves for it
  props: {role: master, reserved: {system: {enabled: true}}}
  expect:
  - {path: /registerWithTaints, equals: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}
  - {path: /kubeReserved, equals: {cpu: 200m, memory: 512Mi}}
  - {path: /systemReserved, equals: {cpu: 250m, memory: 256M}}
  - {file: config/hooks.yml, contains: node-role.kubernetes.io/control-plane}

- it: lets an operator's taints replace a master's
  props: {role: master, taints: []}
  expect: [{path: /registerWithTaints, equals: []}]

- it: writes reservations as strings
  props: {reserved: {kube: {cpu: 1, memory: 1Gi}, system: {enabled: true, cpu: 0.5, memory: 1000000}}}
  expect:
  - {path: /kubeReserved, equals: {cpu: "1", memory: 1Gi}}
  - {path: /systemReserved, equals: {cpu: "0.5", memory: "1000000"}}

- it: refuses a quantity that the kubelet would
  props: {reserved: {kube: {memory: 256mi}}}
  expect: [error: reserved.kube.memory]

- it: gives pods two name servers
  props: {dns: {mode: coredns_dual, secondary-ip: 10.100.200.4}}
  expect: [{path: /clusterDNS, equals: [10.100.200.10, 10.100.200.4]}]

- it: gives pods the operator's name servers
  props: {dns: {mode: manual, servers: [192.0.2.53]}}
  expect: [{path: /clusterDNS, equals: [192.0.2.53]}]

- it: needs those servers in the manual mode
  props: {dns: {mode: manual}}
  expect: [error: dns.servers]

- it: gives pods no name server
  props: {dns: {mode: none}}
  expect: [{path: /clusterDNS, equals: null}]

- it: puts the node's cache first
  props: {dns: {mode: coredns_dual, node-local: {enabled: true, ip: 169.254.25.10}}}
  expect: [{path: /clusterDNS, equals: [169.254.25.10]}]

- it: sets each typed setting
  props:
    address: 192.0.2.10
    read-only-port: 10255
    healthz: {address: "0::1", port: 10249}
    authentication: {webhook: false}
    authorization: {mode: AlwaysAllow}
    status-update-frequency: 20s
    max-pods: 50
    resolv-conf: /etc/pods.conf
    enforce-node-allocatable: [pods, kube-reserved]
    cgroups: {driver: systemd, kubelet: /a, kube-reserved: /b, system-reserved: /c}
    fail-swap-on: false
    static-pod-path: /var/vcap/data/kubelet/files
    files: {pod.yml: "kind: Pod"}
    runtime-socket: /run/other.sock
    root-dir: /var/vcap/data/kubelet
  expect:
  - path: /
    contains:
      address: 192.0.2.10
      readOnlyPort: 10255
      authorization: {mode: AlwaysAllow}
      nodeStatusUpdateFrequency: 20s
      maxPods: 50
      resolvConf: /etc/pods.conf
      enforceNodeAllocatable: [pods, kube-reserved]
      cgroupDriver: systemd
      kubeletCgroups: /a
      kubeReservedCgroup: /b
      systemReservedCgroup: /c
      failSwapOn: false
      staticPodPath: /var/vcap/data/kubelet/files
      containerRuntimeEndpoint: unix:///run/other.sock
  - {path: /authentication/webhook/enabled, equals: false}
  - {file: config/hooks.yml, path: /post-start/0/http/url, equals: "http://[0::1]:10249/healthz"}
  - {file: bin/kubelet_ctl, contains: --root-dir=/var/vcap/data/kubelet}
  - {file: bin/prepare-host, not_contains: mount}
  - {file: bin/pre-start, contains: "'kind: Pod'"}

- it: merges kubelet-configuration over the typed settings, key by key
  props:
    max-pods: 50
    kubelet-configuration: {maxPods: 7, healthzPort: 0, authentication: {webhook: {cacheTTL: 1m}}, resolvConf: {remove: true}}
  expect:
  - {path: /maxPods, equals: 7}
  - {path: /authentication/webhook, equals: {enabled: true, cacheTTL: 1m}}
  - {path: /authentication/anonymous/enabled, equals: false}
  - {path: /resolvConf, exists: false}
  - {file: config/hooks.yml, not_contains: /healthz}

- it: hands each drain setting to the hook, however it was quoted
  file: config/hooks.yml
  props:
    kubelet-drain-grace-period: "10"
    kubelet-drain-force: "false"
    kubelet-drain-ignore-daemonsets: false
    kubelet-drain-delete-local-data: false
    kubelet-drain-force-node: "true"
    kubelet-drain-volume-timeout: 1m
    kubelet-drain-unreachable-timeout: 2m
  expect:
  - path: /drain/0/kubernetes-drain
    contains:
      grace-period: 10
      force: false
      ignore-daemonsets: false
      delete-emptydir-data: false
      force-node: true
      timeout: 10m
      volume-timeout: 1m
      unreachable-timeout: 2m

- it: refuses a drain timeout with no unit
  props: {kubectl-drain-timeout: 30}
  expect: [error: kubectl-drain-timeout]

- it: imports images before it waits for the Node
  props: {image-archives: [/var/vcap/packages/images], start-timeout: 5m}
  expect:
  - {file: config/hooks.yml, path: /post-start/1/import-images, contains: {paths: [/var/vcap/packages/images], timeout: 5m}}
