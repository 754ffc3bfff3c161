apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: "0.0.0.0"
readOnlyPort: 0
healthzBindAddress: "127.0.0.1"
healthzPort: 10248
tlsCertFile: /var/vcap/jobs/kubelet/config/kubelet.pem
tlsPrivateKeyFile: /var/vcap/jobs/kubelet/config/kubelet-key.pem
tlsMinVersion: VersionTLS13
rotateCertificates: false
authentication:
  anonymous:
    enabled: false
  webhook:
    enabled: true
  x509:
    clientCAFile: /var/vcap/jobs/kubelet/config/kubelet-client-ca.pem
authorization:
  mode: Webhook
registerWithTaints: []
nodeStatusUpdateFrequency: "10s"
maxPods: 110
podPidsLimit: 4096
seccompDefault: true
mergeDefaultEvictionSettings: true
clusterDomain: cluster.local
clusterDNS:
- "10.100.200.10"
resolvConf: /var/vcap/data/kubelet/resolv.conf
kubeReserved:
  cpu: "100m"
  memory: "256Mi"
systemReserved: null
enforceNodeAllocatable:
- pods
cgroupDriver: cgroupfs
failCgroupV1: false
kubeletCgroups: null
kubeReservedCgroup: null
systemReservedCgroup: null
failSwapOn: true
staticPodPath: null
containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock"
volumePluginDir: /var/vcap/data/kubelet/volume-plugins
serializeImagePulls: false
