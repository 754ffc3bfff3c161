postpone-if: /var/vcap/sys/run/etcd/stalled

drain:
- kubernetes-drain:
    kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig-drain
    selector: "bosh.id=00000000-0000-4000-8000-000000000000"
    pidfile: /var/vcap/sys/run/kubernetes/kubelet.pid
    grace-period: -1
    force: true
    ignore-daemonsets: true
    delete-emptydir-data: true
    force-node: false
    timeout: "10m"
    volume-timeout: null
    unreachable-timeout: "60s"
    ignore-unreachable: false

post-start:
- http:
    url: "http://127.0.0.1:10248/healthz"
    timeout: "120s"
- kubernetes-node-ready:
    kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig-drain
    pidfile: /var/vcap/sys/run/kubernetes/kubelet.pid
    status-kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig
    name: "192.0.2.10"
    selector: "bosh.id=00000000-0000-4000-8000-000000000000"
    timeout: "120s"
    taints: []
    labels:
      "spec.ip": "192.0.2.10"
      "bosh.zone": "z1"
      "pool": "batch"
      "bosh.id": "00000000-0000-4000-8000-000000000000"
