drain:
- kubernetes-drain:
    kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig-drain
    selector: "bosh.id=00000000-0000-4000-8000-000000000000"
    pidfile: /var/vcap/sys/run/kubernetes/kubelet.pid
    grace-period: 10
    force: true
    ignore-daemonsets: true
    delete-emptydir-data: true
    force-node: false
    timeout: "10m"
    volume-timeout: null
    unreachable-timeout: "60s"

post-start:
- http:
    url: "http://127.0.0.1:10248/healthz"
    timeout: "120s"
- kubernetes-node-ready:
    kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig-drain
    status-kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig
    selector: "bosh.id=00000000-0000-4000-8000-000000000000"
    name: "192.0.2.10"
    pidfile: /var/vcap/sys/run/kubernetes/kubelet.pid
    timeout: "120s"
    taints: []
    labels:
      "spec.ip": "192.0.2.10"
      "bosh.zone": "z1"
      "pool": "batch"
      "bosh.id": "00000000-0000-4000-8000-000000000000"
