//! What callers, pods and root on a worker cannot do in a cluster with default settings.

use serde_json::{Value, json};

use crate::cluster::{Cluster, set};
use crate::servers::{eventually, until};
use crate::workload::{self, IMAGE};

/// Stands in for a metadata service. The master takes it, and the next one too.
const BLOCKED: &str = "10.0.0.250";
const ALLOWED: &str = "10.0.0.251";
const CONFIG: &str = "/var/vcap/jobs/kubelet/config";

pub fn block_address() -> String {
    set("worker", "kubelet", "blocked-addresses", &format!("[{BLOCKED}]"))
}

/// It needs a master, and two workers with web pods.
pub fn holds_by_default(cluster: &Cluster) {
    let (master, worker) = (&cluster.masters[0], &cluster.workers[0]);
    master.shell(&format!("for ip in {BLOCKED} {ALLOWED}; do ip address add $ip/32 dev lo; done"));
    worker.shell(&format!("for ip in {BLOCKED} {ALLOWED}; do ip route add $ip via {}; done", master.ip));
    strangers_learn_only_the_health(cluster);
    a_worker_is_only_itself(cluster);
    the_signer_grants_only_the_ticket(cluster);
    the_server_checks_each_kubelet(cluster);
    pods_are_confined(cluster);
    secrets_stay_secret(cluster);
}

fn strangers_learn_only_the_health(cluster: &Cluster) {
    let (master, worker) = (&cluster.masters[0], &cluster.workers[0]);
    let curl =
        |url: String| master.try_shell(&format!("curl --insecure --silent --write-out %{{http_code}} {url}")).stdout;
    assert_eq!(curl(format!("https://{}:8443/readyz", master.ip)), "ok200");
    assert!(curl(format!("https://{}:8443/version", master.ip)).ends_with("401"));
    assert!(curl(format!("https://{}:10250/pods", worker.ip)).ends_with("401"));
    assert_eq!(curl(format!("http://{}:10255/pods", worker.ip)), "000");
    assert_eq!(curl(format!("https://{}:2379/version", master.ip)), "000");
}

fn a_worker_is_only_itself(cluster: &Cluster) {
    let (worker, other) = (&cluster.workers[0], &cluster.workers[1]);
    let kubectl = |kubeconfig: &str, words: &str| {
        let program = "/var/vcap/packages/kubernetes/bin/kubectl --cache-dir /run/cache";
        worker.try_shell(&format!("{program} --kubeconfig {kubeconfig} {words}"))
    };
    let own = format!("{CONFIG}/kubeconfig-drain");
    assert!(kubectl(&own, "auth whoami").succeeds().stdout.contains(&format!("system:node:{}", worker.ip)));

    let pod = &workload::pods_on(cluster, other)[0];
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    let node = format!("/api/v1/nodes/{}", other.ip);
    let attempts = [
        format!("delete --raw {node}"),
        format!("replace --raw {node} -f - <<< '{}'", cluster.get(&format!("node {}", other.ip))),
        format!("delete --raw /api/v1/namespaces/default/pods/{pod}"),
        format!("create --raw /api/v1/namespaces/default/pods/{pod}/eviction -f - <<< '{eviction}'"),
        "get secrets --all-namespaces".to_owned(),
    ];
    let kubeconfigs = worker.shell("ls /var/vcap/jobs/*/config/kubeconfig*");
    assert_eq!(kubeconfigs.lines().count(), 4);
    for kubeconfig in kubeconfigs.lines() {
        for attempt in &attempts {
            kubectl(kubeconfig, attempt).fails_with(&["Forbidden"]);
        }
    }
    let approval = "auth can-i --as kubelet create certificatesigningrequests --subresource nodeclient";
    assert!(cluster.try_kubectl(approval).unwrap_err().starts_with("no"));
    kubectl(&own, &format!("label node {} node-role.kubernetes.io/control-plane=", worker.ip))
        .fails_with(&["Forbidden"]);

    let claim = "{apiVersion: v1, kind: Node, metadata: {name: new}, spec: {podCIDR: 10.200.0.0/24}}";
    let as_node = ["create", "--as=system:node:new", "--as-group=system:nodes", "--filename=-"];
    assert!(cluster.kubectl_with(&as_node, &format!("---\n{claim}")).unwrap_err().contains("its own podCIDR"));

    let credentials: Value = serde_yaml::from_str(&cluster.sandbox.read("credentials.yml")).unwrap();
    let files = worker.shell("find /var/vcap/data/jobs -type f -exec cat {} +");
    assert!(files.contains(credentials["kubelet-token"].as_str().unwrap()));
    assert!(!files.contains(credentials["node-secret"].as_str().unwrap()) && !files.contains("PRIVATE KEY"));
}

fn the_signer_grants_only_the_ticket(cluster: &Cluster) {
    let (master, worker, other) = (&cluster.masters[0], &cluster.workers[0], &cluster.workers[1]);
    let as_other = format!("s/{}/{}/g", worker.ip, other.ip);
    let forgeries = [("ask-signer", "may not be the Node"), ("ask-signer ticket", "has no key of this secret")];
    for (forged, refusal) in forgeries {
        worker.shell(&format!(
            "mkdir -p /run/forged; cd /run/forged; cp {CONFIG}/* {CONFIG}/../bin/ask-signer .
             sed -i 's|^config=.*|config=/run/forged|; s|^pki=.*|pki=/run/forged/pki|; s|--timeout 30s|--timeout 3s|' ask-signer
             sed -i '{as_other}' {forged}
             ! ./ask-signer enrol"
        ));
        until(refusal, || master.shell("cat /var/vcap/sys/log/node-signer/*.stderr.log").contains(refusal));
    }
    let requests = cluster.get("csr");
    let unanswered = requests["items"].as_array().unwrap().iter().filter(|one| one["status"]["certificate"].is_null());
    assert!(unanswered.count() >= forgeries.len());
}

/// The master's kubelet answers at this address, but its certificate does not name it.
fn the_server_checks_each_kubelet(cluster: &Cluster) {
    let status = json!({"addresses": [{"type": "InternalIP", "address": ALLOWED}]});
    cluster.apply(
        &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "other"}, "status": status}).to_string(),
    );
    let refusal = cluster.try_kubectl("get --raw /api/v1/nodes/other/proxy/healthz").unwrap_err();
    assert!(refusal.contains(&format!("not {ALLOWED}")), "{refusal}");
    cluster.kubectl("delete node other");

    let config = cluster.kubectl(&format!("get --raw /api/v1/nodes/{}/proxy/configz", cluster.workers[0].ip));
    assert!(
        config.contains(r#""memory.available":"1Mi""#) && config.contains(r#""nodefs.inodesFree":"5%""#),
        "{config}"
    );
}

fn pods_are_confined(cluster: &Cluster) {
    let worker = &cluster.workers[0];
    let privileged = format!("run root --image {IMAGE} --privileged");
    assert!(cluster.try_kubectl(&privileged).unwrap_err().contains("violates PodSecurity"));
    let policy =
        "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: none}\nspec: {podSelector: {}}";
    assert!(cluster.kubectl_with(&["create", "--filename=-"], policy).unwrap_err().contains("nothing here enforces"));

    let pod = &workload::pods_on(cluster, worker)[0];
    let in_pod = |words: &str| cluster.try_kubectl(&format!("exec {pod} -- busybox {words}"));
    assert!(in_pod("cat /proc/1/status").unwrap().contains("Seccomp:\t2"));
    let uid = cluster.get(&format!("pod {pod}"))["metadata"]["uid"].take();
    let limit = format!("find /sys/fs/cgroup -path '*/pod{}/pids.max' -exec cat {{}} +", uid.as_str().unwrap());
    assert_eq!(worker.shell(&limit), "4096\n");
    assert!(worker.shell("cat /proc/sys/fs/inotify/max_user_instances").trim().parse::<u32>().unwrap() >= 8192);

    let connect = |ip: &str| in_pod(&format!("nc -w 2 {ip} 8443"));
    eventually(|| connect(ALLOWED));
    assert!(connect(BLOCKED).unwrap_err().contains("timed out"));
    worker.shell(&format!("curl --fail --insecure --silent https://{BLOCKED}:8443/readyz"));
}

fn secrets_stay_secret(cluster: &Cluster) {
    let (master, worker) = (&cluster.masters[0], &cluster.workers[0]);
    cluster.kubectl("create secret generic marked --from-literal key=the-marker");
    let stored = master.shell("/var/vcap/jobs/etcd/bin/etcdctl get /registry/secrets/default/marked");
    assert!(stored.contains("k8s:enc:secretbox:v1:first:") && !stored.contains("the-marker"));
    let audit = master.shell("cat /var/vcap/sys/log/kube-apiserver/audit.log");
    assert!(audit.contains("\"name\":\"marked\"") && !audit.contains("the-marker"));

    let credentials: Value = serde_yaml::from_str(&cluster.sandbox.read("credentials.yml")).unwrap();
    let exposed = [master, worker]
        .map(|node| node.shell("cat /proc/[0-9]*/cmdline /var/vcap/sys/log/*/*.log 2> /dev/null || true"))
        .concat();
    assert!(exposed.contains("--token-auth-file") && !exposed.contains("PRIVATE KEY"));
    for (name, value) in credentials.as_object().unwrap() {
        assert!(value.as_str().is_none_or(|password| !exposed.contains(password)), "{name} is exposed");
    }
}
