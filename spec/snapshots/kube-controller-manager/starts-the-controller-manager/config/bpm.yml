processes:
- name: kube-controller-manager
  executable: /var/vcap/jobs/kube-controller-manager/bin/kube-controller-manager
  ephemeral_disk: true
  args:
  - "--authentication-kubeconfig=/var/vcap/jobs/kube-controller-manager/config/kubeconfig"
  - "--authentication-skip-lookup=true"
  - "--authorization-kubeconfig=/var/vcap/jobs/kube-controller-manager/config/kubeconfig"
  - "--bind-address=127.0.0.1"
  - "--cluster-name=kubernetes"
  - "--cluster-signing-cert-file=/var/vcap/jobs/kube-controller-manager/config/cluster-signing-ca.pem"
  - "--cluster-signing-key-file=/var/vcap/jobs/kube-controller-manager/config/cluster-signing-key.pem"
  - "--flex-volume-plugin-dir=/var/vcap/data/kube-controller-manager/volume-plugins"
  - "--horizontal-pod-autoscaler-sync-period=30s"
  - "--kubeconfig=/var/vcap/jobs/kube-controller-manager/config/kubeconfig"
  - "--leader-elect=true"
  - "--profiling=false"
  - "--root-ca-file=/var/vcap/jobs/kube-controller-manager/config/ca.pem"
  - "--service-account-private-key-file=/var/vcap/jobs/kube-controller-manager/config/service-account-private-key.pem"
  - "--service-cluster-ip-range=10.100.200.0/24"
  - "--terminated-pod-gc-threshold=100"
  - "--use-service-account-credentials=true"
  - "--v=2"
  env:
