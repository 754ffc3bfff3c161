//! A master and two workers: serving, rolling under a budget, and the ways that a drain can be held up.

use serde_json::json;

use crate::cluster::{Cluster, ONE_WORKER, set};
use crate::instance::Instance;
use crate::servers::until;
use crate::support::Run;
use crate::workload::{self, Client, URL};

const REPLICAS: usize = 4;

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn a_cluster_serves_rolls_and_shrinks() {
    let ops = set("worker", "kubelet", "kubelet-drain-grace-period", "-1")
        + &set("worker", "kubelet", "kubelet-drain-unreachable-timeout", "5m");
    let mut cluster = Cluster::deploy(&[], &ops);
    cluster.assert_all_ready();
    pods_answer_across_nodes(&cluster);
    is_safe_by_default(&cluster);
    workers_roll_with_no_failed_request(&cluster);
    a_blocked_budget_times_out_and_forces_nothing(&cluster);
    drain_rides_out_an_api_server_restart_and_a_scale_down_removes_the_node(&mut cluster);
}

fn pods_answer_across_nodes(cluster: &Cluster) {
    workload::deploy(cluster, REPLICAS, 8);
    assert!(workload::pods_on(cluster, &cluster.masters[0]).is_empty());
    workload::await_answers_from(&cluster.workers, || workload::call_from(&cluster.masters[0]));
    let pod = &workload::pods_on(cluster, &cluster.workers[0])[0];
    workload::await_answers_from(&cluster.workers, || {
        cluster.try_kubectl(&format!("exec {pod} -- /busybox timeout 5 /busybox wget -qO- {URL}"))
    });
}

fn is_safe_by_default(cluster: &Cluster) {
    let (master, worker) = (&cluster.masters[0], &cluster.workers[0]);
    let curl = |url: String| {
        Run::of(&mut master.command(&["curl", "--insecure", "--silent", "--write-out", "%{http_code}", &url])).stdout
    };
    assert!(curl(format!("https://{}:8443/version", master.ip)).ends_with("401"));
    assert!(curl(format!("https://{}:10250/pods", worker.ip)).ends_with("401"));
    assert_eq!(curl(format!("http://{}:10255/pods", worker.ip)), "000");
    assert_eq!(curl(format!("https://{}:2379/version", master.ip)), "000");

    for (user, action) in [("kubelet", "list nodes"), ("kubelet-drain", "get secrets"), ("pod-network", "list pods")] {
        let answer = cluster.try_kubectl(&format!("auth can-i --as {user} {action}")).unwrap_err();
        assert!(answer.starts_with("no"), "{answer}");
    }
    let whoami = "/var/vcap/packages/kubernetes/bin/kubectl --kubeconfig /var/vcap/data/kubelet/kubeconfig --cache-dir /run/cache";
    assert!(
        worker
            .shell(&format!("{whoami} --tls-server-name kubernetes auth whoami"))
            .contains(&format!("system:node:{}", worker.ip))
    );

    cluster.kubectl("create secret generic marked --from-literal key=the-marker");
    let stored = master.shell("/var/vcap/jobs/etcd/bin/etcdctl get /registry/secrets/default/marked");
    assert!(stored.contains("k8s:enc:secretbox:v1:first:") && !stored.contains("the-marker"));
    let audit = master.shell("cat /var/vcap/sys/log/kube-apiserver/audit.log");
    assert!(audit.contains("\"name\":\"marked\"") && !audit.contains("the-marker"));

    let credentials: serde_json::Value = serde_yaml::from_str(&cluster.sandbox.read("credentials.yml")).unwrap();
    let exposed = [master, worker]
        .map(|node| node.shell("cat /proc/[0-9]*/cmdline /var/vcap/sys/log/*/*.log 2> /dev/null || true"))
        .concat();
    assert!(exposed.contains("--token-auth-file") && !exposed.contains("PRIVATE KEY"));
    for (name, value) in credentials.as_object().unwrap() {
        assert!(value.as_str().is_none_or(|password| !exposed.contains(password)), "{name} is exposed");
    }
}

fn workers_roll_with_no_failed_request(cluster: &Cluster) {
    let first = &cluster.workers[0].ip;
    cluster.kubectl(&format!("label node {first} team=blue bosh.zone=wrong --overwrite"));
    let client = Client::start(&cluster.masters[0]);
    // The pods end on the last worker, which is the one that a scale-down deletes.
    for worker in cluster.workers.iter().rev() {
        assert!(!workload::pods_on(cluster, worker).is_empty());
        worker.order("stop").succeeds();
        assert!(workload::pods_on(cluster, worker).is_empty());
        worker.order("start").succeeds();
    }
    workload::await_replicas(cluster, REPLICAS);
    client.assert_no_failures();
    cluster.assert_all_ready();
    let labels = &cluster.get(&format!("node {first}"))["metadata"]["labels"];
    assert_eq!([&labels["team"], &labels["bosh.zone"]], ["blue", "z1"]);
}

fn allow_disruptions(cluster: &Cluster, count: usize) {
    cluster.kubectl(&format!(
        "patch pdb one-at-a-time --type merge --patch {}",
        json!({"spec": {"maxUnavailable": count}})
    ));
    until("the budget took effect", || cluster.get("pdb one-at-a-time")["status"]["disruptionsAllowed"] == count);
}

fn set_drain_timeout(node: &Instance, from: &str, to: &str) {
    let plan = "/var/vcap/jobs/kubelet/config/hooks.yml";
    node.shell(&format!(
        "sed -i 's/ timeout: \"{from}\"/ timeout: \"{to}\"/' {plan}; grep -q ' timeout: \"{to}\"' {plan}"
    ));
}

fn a_blocked_budget_times_out_and_forces_nothing(cluster: &Cluster) {
    let worker = &cluster.workers[1];
    let pods = workload::pods_on(cluster, worker);
    assert_eq!(pods.len(), REPLICAS);
    allow_disruptions(cluster, 0);
    set_drain_timeout(worker, "0s", "10s");
    worker.order("stop").fails_with(&["drain of job 'kubelet'", "gave up after 10s", "budget one-at-a-time"]);
    assert_eq!(workload::pods_on(cluster, worker), pods);
    set_drain_timeout(worker, "10s", "0s");
}

fn drain_rides_out_an_api_server_restart_and_a_scale_down_removes_the_node(cluster: &mut Cluster) {
    let (master, worker) = (&cluster.masters[0], &cluster.workers[1]);
    let subnet = cluster.get(&format!("node {}", worker.ip))["spec"]["podCIDR"].as_str().unwrap().to_owned();
    assert!(master.shell("ip route").contains(&subnet));
    let drain_log = || worker.shell("cat /var/vcap/sys/log/kubelet/drain.log");
    let (client, earlier) = (Client::start(master), drain_log().len());
    std::thread::scope(|scope| {
        let deploy = scope.spawn(|| cluster.deploy_with(ONE_WORKER));
        until("the drain met the budget", || drain_log()[earlier..].contains("one-at-a-time"));
        // monit starts it again.
        master.shell("kill -KILL $(cat /var/vcap/sys/run/bpm/kube-apiserver/kube-apiserver.pid)");
        until("the drain missed the server", || drain_log()[earlier..].contains("API server"));
        let unblock =
            format!("patch pdb one-at-a-time --type merge --patch {}", json!({"spec": {"maxUnavailable": 1}}));
        until("the server was back", || cluster.try_kubectl(&unblock).is_ok());
        let changes = deploy.join().unwrap().succeeds().json()["changes"].take();
        assert_eq!(changes, json!([{"group": "worker", "index": 1, "action": "delete"}]));
    });
    cluster.workers.pop();
    workload::await_replicas(cluster, REPLICAS);
    client.assert_no_failures();
    cluster.assert_all_ready();
    until("the route to the Node's pods went", || !cluster.masters[0].shell("ip route").contains(&subnet));
}
