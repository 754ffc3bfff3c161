//! Drain beside `kubectl drain`, on a cluster that runs from the built release.
//!
//! It needs root, Ruby, and what scripts/install-parts installs.
#![allow(dead_code, reason = "this uses only a part of the cluster tests' modules")]

#[path = "../tests/cluster/cluster.rs"]
mod cluster;
#[path = "../tests/cluster/instance.rs"]
mod instance;
#[path = "../tests/cluster/release.rs"]
mod release;
#[path = "../tests/local/sandbox.rs"]
mod sandbox;
#[path = "../tests/hooks/servers.rs"]
mod servers;
#[path = "../tests/support/mod.rs"]
mod support;
#[path = "support/mod.rs"]
mod timing;
#[path = "../tests/cluster/workload.rs"]
mod workload;

use std::process::Command;

use cluster::Cluster;
use instance::Instance;
use servers::until;
use timing::{Table, median, wanted};

const RUNS: usize = 3;
const KUBECONFIG: &str = "/var/vcap/jobs/kubectl/config/kubeconfig";
const HOOKS: &str = "/var/vcap/packages/kubernetes-hooks/bin/boshpack-hooks";

/// Runs as the very process that is started, so that its memory is what gets measured.
fn on(cluster: &Cluster, instance: &Instance, words: &str) -> Command {
    let pid = cluster.sandbox.podman(&format!("inspect --format {{{{.State.Pid}}}} {}", instance.container));
    let mut command = Command::new("nsenter");
    command.args(["--net", "--mount", "--target", pid.trim()]).args(words.split(' ')).env_clear();
    command
}

/// The administrator's kubectl, since it needs more rights than drain has.
fn kubectl_drain(cluster: &Cluster, node: &str, grace_period: u32) -> Command {
    let flags = "--force --ignore-daemonsets --delete-emptydir-data";
    on(
        cluster,
        &cluster.masters[0],
        &format!("/var/vcap/jobs/kubectl/bin/kubectl drain {node} {flags} --grace-period={grace_period}"),
    )
}

fn compare(table: &Table<6>, case: &str, prepare: impl Fn(), ours: impl Fn() -> Command, theirs: impl Fn() -> Command) {
    let time = |drain: &dyn Fn() -> Command| {
        median(RUNS, || {
            prepare();
            drain()
        })
    };
    let (ours, theirs) = (time(&ours), time(&theirs));
    table.row([case.to_owned(), theirs.time(), ours.time(), ours.against(&theirs), theirs.memory(), ours.memory()]);
}

/// Pods on a Node with no kubelet, which the API server removes itself because they get no grace period.
fn api_only_pods(table: &Table<6>, cluster: &Cluster, count: usize) {
    let master = &cluster.masters[0];
    let plan = format!("drain: [kubernetes-drain: {{kubeconfig: {KUBECONFIG}, selector: bare, grace-period: 0}}]");
    master.shell(&format!("mkdir -p /var/vcap/jobs/bare/config; echo '{plan}' > /var/vcap/jobs/bare/config/hooks.yml"));
    let node = "---\n{apiVersion: v1, kind: Node, metadata: {name: bare, labels: {bare: 'yes'}}}\n";
    let pod = |number| {
        let spec = "{nodeName: bare, containers: [{name: main, image: none}]}";
        format!("---\n{{apiVersion: v1, kind: Pod, metadata: {{name: bare-{number}}}, spec: {spec}}}\n")
    };
    let objects = node.to_owned() + &(0..count).map(pod).collect::<String>();
    let prepare = || {
        cluster.kubectl("delete node bare --ignore-not-found");
        // This fails if the last drain left a pod.
        cluster.kubectl_with(&["create", "--filename", "-"], &objects).unwrap();
    };
    let ours = || on(cluster, master, &format!("{HOOKS} drain /var/vcap/jobs/bare"));
    compare(table, &format!("{count} API-only pods"), prepare, ours, || kubectl_drain(cluster, "bare", 0));
    cluster.kubectl("delete node bare");
}

fn real_replicas(table: &Table<6>, cluster: &Cluster, count: usize) {
    let [drained, other] = &cluster.workers[..] else { panic!("the example has two workers") };
    let prepare = || {
        cluster.kubectl(&format!("uncordon {}", drained.ip));
        cluster.kubectl(&format!("cordon {}", other.ip));
        cluster.kubectl("delete deployment web --ignore-not-found --cascade=foreground");
        workload::deploy(cluster, count, 0);
        assert_eq!(workload::pods_on(cluster, drained).len(), count);
        cluster.kubectl(&format!("uncordon {}", other.ip));
        until("the budget allowed one", || cluster.get("pdb one-at-a-time")["status"]["disruptionsAllowed"] == 1);
    };
    let ours = || on(cluster, drained, &format!("{HOOKS} drain /var/vcap/jobs/kubelet"));
    let case = format!("{count} real replicas, one at a time");
    compare(table, &case, prepare, ours, || kubectl_drain(cluster, &drained.ip, 10));
}

fn main() {
    // With no images to pull, DNS pods would only add noise.
    let cluster = Cluster::deploy(&[], &cluster::set("master", "apply", "dns?/mode", "none"));
    let table =
        Table::start("Drain", ["Node", "kubectl", "boshpack", "Faster", "kubectl's memory", "boshpack's memory"]);
    if wanted("api-only") {
        api_only_pods(&table, &cluster, 110);
    }
    if wanted("replicas") {
        real_replicas(&table, &cluster, 6);
    }
}
