//! A master and two workers: serving, rolling under a budget, and the ways that a drain can be held up.

use serde_json::json;

use crate::cluster::{Cluster, ONE_WORKER, found, set};
use crate::instance::Instance;
use crate::servers::{eventually, until};
use crate::workload::{self, Client, IMAGE, URL};
use crate::{dns, safety};

const REPLICAS: usize = 4;

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn a_cluster_serves_rolls_and_shrinks() {
    let mut cluster = Cluster::prepare(&[]);
    let ops = [
        found(),
        dns::provide_image(&cluster),
        safety::block_address(),
        set("master", "smoke-test", "image", workload::IMAGE),
        set("master", "kube-controller-manager", "k8s-args", "{node-monitor-grace-period: 30s}"),
        set("worker", "kubelet", "kubelet-drain-unreachable-timeout", "5m"),
    ];
    cluster.redeploy(&ops.concat());
    cluster.assert_all_ready();
    dns::spreads_and_resolves_bosh_names(&cluster);
    let errand = cluster.sandbox.run("local errand smoke-test").succeeds();
    assert!(errand.stdout.contains("ok: a pod resolves a BOSH name"), "{}", errand.stdout);
    pods_answer_across_nodes(&cluster);
    safety::holds_by_default(&cluster);
    a_storage_driver_finds_the_kubelets_folder(&cluster);
    workers_roll_with_no_failed_request(&cluster);
    a_blocked_budget_times_out_and_forces_nothing(&cluster);
    drain_rides_out_an_api_server_restart_and_a_scale_down_removes_the_node(&mut cluster);
    a_lost_worker_leaves_dns_working_and_no_node(&mut cluster);
}

/// It is told of volumes by their paths on the VM, and mounts them there from its container.
fn a_storage_driver_finds_the_kubelets_folder(cluster: &Cluster) {
    let worker = &cluster.workers[0];
    cluster.apply(&format!(
        "apiVersion: v1
kind: Pod
metadata: {{name: driver, namespace: kube-system}}
spec:
  nodeName: {}
  volumes: [{{name: root, hostPath: {{path: /var/lib/kubelet, type: Directory}}}}]
  containers:
  - name: driver
    image: {IMAGE}
    securityContext: {{privileged: true}}
    volumeMounts: [{{name: root, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}}]",
        worker.ip
    ));
    let mount = "cd /var/lib/kubelet && [ -d pods -a -d plugins_registry ] && busybox mkdir -p plugins/disk && \
                 busybox mount -t tmpfs disk plugins/disk";
    eventually(|| {
        cluster.kubectl_with(&["-n", "kube-system", "exec", "driver", "--", "busybox", "sh", "-c", mount], "")
    });
    worker.shell("umount /var/lib/kubelet/plugins/disk; [ /var/lib/kubelet -ef /var/vcap/data/kubelet ]");
    worker
        .shell("grep -q -e --root-dir=/var/lib/kubelet /proc/$(cat /var/vcap/sys/run/kubernetes/kubelet.pid)/cmdline");
}

fn a_lost_worker_leaves_dns_working_and_no_node(cluster: &mut Cluster) {
    cluster.workers[0].lose_vm();
    dns::await_answer(cluster, "kubernetes.default.svc.cluster.local", "10.100.200.1");
    cluster.redeploy("- {type: replace, path: /instance_groups/name=worker/instances, value: 0}\n");
    until("its Node went", || cluster.nodes().len() == 1);
    cluster.assert_all_ready();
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

fn workers_roll_with_no_failed_request(cluster: &Cluster) {
    let first = &cluster.workers[0].ip;
    cluster.kubectl(&format!("label node {first} team=blue bosh.zone=wrong --overwrite"));
    let client = Client::start(&cluster.masters[0]);
    // The pods end on the last worker, which is the one that a scale-down deletes.
    for worker in cluster.workers.iter().rev() {
        assert!(!workload::pods_on(cluster, worker).is_empty());
        std::thread::scope(|scope| {
            let stop = scope.spawn(|| worker.order("stop"));
            let grace = "get pods --selector app=web --output jsonpath={..deletionGracePeriodSeconds}";
            until("a pod got its own grace period", || cluster.kubectl(grace).contains("600"));
            stop.join().unwrap().succeeds();
        });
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
        until("the server was back", || cluster.try_kubectl("get --raw /readyz").is_ok());
        // It would otherwise back off for a while, and send the client to evicted pods.
        master.shell("cd /var/vcap/jobs/kube-proxy/bin; ./kube-proxy_ctl stop; ./kube-proxy_ctl start");
        let budget = json!({"spec": {"maxUnavailable": 1}});
        cluster.kubectl(&format!("patch pdb one-at-a-time --type merge --patch {budget}"));
        let changes = deploy.join().unwrap().succeeds().json()["changes"].take();
        assert_eq!(changes, json!([{"group": "worker", "index": 1, "action": "delete"}]));
    });
    cluster.workers.pop();
    workload::await_replicas(cluster, REPLICAS);
    client.assert_no_failures();
    cluster.assert_all_ready();
    until("the route to the Node's pods went", || !cluster.masters[0].shell("ip route").contains(&subnet));
}
