//! One instance with the options that the other clusters leave off, to show that the real daemons accept what they render.

use crate::cluster::{Cluster, set};
use crate::servers::until;
use crate::workload;

/// What a manifest written for kubo passes to its kubelet, and a label that a kubelet may not give itself.
const KUBO_ARGS: &str = "{cni-bin-dir: /opt/cni, container-runtime: docker, docker: 'unix:///docker.sock', docker-only: null, \
    network-plugin: cni, allow-privileged: true, cloud-provider: aws, kubeconfig: /var/vcap/jobs/kubelet/config/kubeconfig, \
    node-labels: 'pool=blue,node-role.kubernetes.io/edge='}";

const SETTINGS: [(&str, &str, &str); 24] = [
    ("etcd", "args", "{quota-backend-bytes: 16000000}"),
    ("kubelet", "kubelet-drain-unreachable-timeout", "5s"),
    ("kubelet", "rotate-certificates", "false"),
    ("kubelet", "drain-api-token", "((kubelet-drain-token))"),
    ("kubelet", "tls?/kubelet", "((kube-apiserver))"),
    ("kubelet", "k8s-args", KUBO_ARGS),
    ("kubelet", "reserved", "{kube: {cpu: 0.1}, system: {enabled: true}}"),
    ("kubelet", "dns", "{node-local: {enabled: true}}"),
    ("kubelet", "no_proxy", r#""a b,$HOME,'\"""#),
    ("kube-controller-manager", "no_proxy", r#""a b,$HOME,'\"""#),
    (
        "kube-controller-manager",
        "horizontal-pod-autoscaler",
        "{sync-period: 30s, tolerance: 0.2, downscale-stabilization: 1m}",
    ),
    ("kube-apiserver", "authorization", "{modes: [Node, RBAC, ABAC], abac: {read-only-users: [auditor]}}"),
    ("kube-apiserver", "users", r#"{auditor: {token: 'a-"quoted",$token-1', groups: [a, b]}}"#),
    ("kube-apiserver", "runtime-config", "{autoscaling/v1: false}"),
    ("kube-apiserver", "admission?/configuration/PodSecurity", "{defaults: {warn: restricted}}"),
    ("apply", "network-policies-enforced", "true"),
    ("kube-apiserver", "files", r#"{policy.yml: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [level: None]"}"#),
    ("kube-apiserver", "k8s-args", "{audit-policy-file: /var/vcap/data/kube-apiserver/files/policy.yml}"),
    (
        "containerd",
        "registry?/hosts",
        "{mirror.test: {username: u, password: 'p\"', ca: ((cluster-ca.certificate))}, docker.io: {mirrors: ['https://mirror.test']}}",
    ),
    ("apply", "dns", "{mode: coredns_dual, node-local: {enabled: true}, stub-domains: {corp.test: [10.0.0.53]}}"),
    ("apply", "registry?/default", "mirror.test"),
    ("apply", "cloud-provider", "aws"),
    ("apply", "manifests", "[{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]"),
    (
        "apply",
        "fragments",
        r#"[{target: a, order: 2, content: "data: {joined: 'yes'}"},
            {target: a, order: 1, content: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: pieces, namespace: shop}"}]"#,
    ),
];

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn a_single_node_runs_with_the_other_options() {
    let examples = ["single-node", "shared-kubelet-identity", "metrics-server"];
    let cluster =
        Cluster::deploy(&examples, &SETTINGS.map(|(job, name, value)| set("master", job, name, value)).concat());
    let node = &cluster.masters[0];
    workload::deploy(&cluster, 1, 1);
    workload::await_answers_from(&cluster.masters, || workload::call_from(node));
    assert!(
        cluster.kubectl("exec deployment/web -- /busybox cat /etc/resolv.conf").contains("nameserver 169.254.20.10")
    );

    let labels = &cluster.get(&format!("node {}", node.ip))["metadata"]["labels"];
    assert_eq!([&labels["pool"], &labels["node-role.kubernetes.io/edge"]], ["blue", ""]);
    for pidfile in ["kubernetes/kubelet.pid", "bpm/kube-controller-manager/kube-controller-manager.pid"] {
        let environment = node.shell(&format!("cat /proc/$(cat /var/vcap/sys/run/{pidfile})/environ"));
        assert!(environment.contains("NO_PROXY=a b,$HOME,'\"\0"), "{environment}");
    }
    let complaints = node.shell("grep -ih 'strict decod\\|unknown field' /var/vcap/sys/log/*/*.stderr.log || true");
    assert_eq!(complaints, "");

    let as_auditor = |words: &str| cluster.try_kubectl(&format!(r#"--token a-"quoted",$token-1 {words}"#));
    assert!(as_auditor("auth whoami").unwrap().contains("[a b system:authenticated]"));
    as_auditor("get nodes").unwrap();
    assert!(as_auditor("delete namespace shop").unwrap_err().contains("Forbidden"));
    assert!(!cluster.kubectl("get --raw /apis/autoscaling").contains("autoscaling/v1"));
    assert!(cluster.try_kubectl("run root --image none --privileged").unwrap_err().contains("violates PodSecurity"));
    assert_eq!(node.shell("cat /var/vcap/sys/log/kube-apiserver/audit.log"), "");

    cluster.apply(
        "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: none}\nspec: {podSelector: {}}",
    );
    assert_eq!(cluster.get("configmap pieces --namespace shop")["data"]["joined"], "yes");
    assert_eq!(cluster.get("storageclass standard")["provisioner"], "ebs.csi.aws.com");
    assert_eq!(cluster.get("service kube-dns-secondary --namespace kube-system")["spec"]["clusterIP"], "10.100.200.11");
    until("each add-on had a pod", || {
        let images = cluster.kubectl("get pods --namespace kube-system --output jsonpath={..image}");
        ["coredns/coredns", "cpa/", "dns/k8s-dns-node-cache", "metrics-server/"]
            .iter()
            .all(|path| images.contains(&format!("mirror.test/{path}")))
    });

    // The kubelet's status is the same as before, and it must still be seen to be fresh.
    let unavailable = r#"{"status":{"conditions":[{"type":"NetworkUnavailable","status":"True"}]}}"#;
    cluster.kubectl(&format!("patch node {} --subresource status --patch {unavailable}", node.ip));
    // With the store full no pod can be evicted, and the deploy that mends that must still go through.
    node.fill_etcd();
    cluster.deploy_with(&set("master", "etcd", "args", "{}")).succeeds();
    assert!(node.shell("cat /var/vcap/sys/log/kubelet/drain.log").contains("carrying on with pods left"));
    assert!(cluster.kubectl(&format!("describe node {}", node.ip)).contains("NetworkProvidedByBOSH"));
    workload::await_replicas(&cluster, 1);
    cluster.assert_all_ready();
}
