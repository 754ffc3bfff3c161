# One master and two workers. BOSH generates every credential. The director needs BOSH DNS in its runtime config.
# The first deploy, and no later one, takes: -o ops/found.yml -v now=$(date +%s)
name: kubernetes

releases:
- {name: kubernetes, version: latest}
- {name: bpm, version: latest}

stemcells:
- {alias: default, os: ubuntu-jammy, version: latest}

# etcd's members know each other by name, so that one can be recreated at another IP address.
features:
  use_dns_addresses: true

update:
  serial: true
  canaries: 1
  max_in_flight: 1
  canary_watch_time: 5000-300000
  update_watch_time: 5000-300000

instance_groups:
- name: master
  instances: 1
  azs: [z1, z2, z3]
  networks: [{name: default}]
  stemcell: default
  vm_type: default
  persistent_disk: 10240
  env: {bosh: {swap_size: 0}}
  jobs:
  - {name: bpm, release: bpm}
  - name: etcd
    release: kubernetes
    properties:
      tls:
        ca: ((etcd-member.ca))
        member: ((etcd-member))
  - name: kube-apiserver
    release: kubernetes
    properties:
      tls:
        ca: ((kube-apiserver.ca))
        server: ((kube-apiserver))
        kubelet-client: ((kubelet-client))
        front-proxy: ((front-proxy-client))
      etcd:
        tls: ((etcd-client))
      service-account:
        private-key: ((service-account.private_key))
      encryption:
        keys:
        - {name: first, secret: ((encryption-key))}
      tokens:
        admin: ((admin-token))
        kube-controller-manager: ((kube-controller-manager-token))
        kube-scheduler: ((kube-scheduler-token))
        kubelet: ((kubelet-token))
        kube-proxy: ((kube-proxy-token))
        pod-network: ((pod-network-token))
  - name: kube-controller-manager
    release: kubernetes
    properties:
      api-token: ((kube-controller-manager-token))
      cluster-signing: ((cluster-ca))
      service-account-private-key: ((service-account.private_key))
  - name: kube-scheduler
    release: kubernetes
    properties: {api-token: ((kube-scheduler-token))}
  - name: node-signer
    release: kubernetes
    properties:
      api-token: ((admin-token))
      secret: ((node-secret))
      authority:
        certificate: ((cluster-ca.certificate))
        private_key: ((cluster-ca.private_key))
  - name: smoke-test
    release: kubernetes
    properties: {api-token: ((admin-token))}
  - name: apply
    release: kubernetes
    properties: {api-token: ((admin-token))}
  - name: kubectl
    release: kubernetes
    properties: {api-token: ((admin-token))}
  # A master is a Node too, so that the API server can reach pods, as webhooks need.
  - name: containerd
    release: kubernetes
    properties: {}
  - name: pod-network
    release: kubernetes
    properties: {api-token: ((pod-network-token))}
  - name: kube-proxy
    release: kubernetes
    properties: {api-token: ((kube-proxy-token))}
  - name: kubelet
    release: kubernetes
    properties:
      role: master
      api-token: ((kubelet-token))

- name: worker
  instances: 2
  azs: [z1, z2, z3]
  networks: [{name: default}]
  stemcell: default
  vm_type: default
  env: {bosh: {swap_size: 0}}
  jobs:
  - name: containerd
    release: kubernetes
    properties: {}
  - name: pod-network
    release: kubernetes
    properties: {api-token: ((pod-network-token))}
  - name: kube-proxy
    release: kubernetes
    properties: {api-token: ((kube-proxy-token))}
  - name: kubelet
    release: kubernetes
    properties:
      api-token: ((kubelet-token))

variables:
- name: cluster-ca
  type: certificate
  options: {is_ca: true, common_name: kubernetes, duration: 3650}
- name: kube-apiserver
  type: certificate
  options:
    ca: cluster-ca
    common_name: kubernetes
    # Add the name that kubectl will use from outside, such as a load balancer's.
    alternative_names:
    - kubernetes
    - kubernetes.default
    - kubernetes.default.svc
    - kubernetes.default.svc.cluster.local
    - 10.100.200.1
- name: kubelet-client
  type: certificate
  options: {ca: cluster-ca, common_name: kube-apiserver, extended_key_usage: [client_auth]}

- name: front-proxy-ca
  type: certificate
  options: {is_ca: true, common_name: front-proxy, duration: 3650}
- name: front-proxy-client
  type: certificate
  options: {ca: front-proxy-ca, common_name: front-proxy-client, extended_key_usage: [client_auth]}

- name: etcd-ca
  type: certificate
  options: {is_ca: true, common_name: etcd, duration: 3650}
- name: etcd-member
  type: certificate
  options:
    ca: etcd-ca
    common_name: etcd-member
    # The second name is *.GROUP.NETWORK.DEPLOYMENT.bosh: change it if you rename any of the three.
    alternative_names: [127.0.0.1, "*.master.default.kubernetes.bosh"]
    extended_key_usage: [server_auth, client_auth]
- name: etcd-client
  type: certificate
  options: {ca: etcd-ca, common_name: kube-apiserver, extended_key_usage: [client_auth]}

- {name: service-account, type: rsa}
- {name: encryption-key, type: password, options: {length: 32}}
- {name: admin-token, type: password}
- {name: kube-controller-manager-token, type: password}
- {name: kube-scheduler-token, type: password}
- {name: kubelet-token, type: password}
- {name: node-secret, type: password, options: {length: 40}}
- {name: kube-proxy-token, type: password}
- {name: pod-network-token, type: password}
