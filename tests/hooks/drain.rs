//! `kubernetes-drain` against a real API server.

use serde_json::{Value, json};

use crate::agent::DrainAnswer;
use crate::control_plane::{ControlPlane, Worker, owned_by};
use crate::servers::until;

/// With no grace period the server removes an evicted pod itself, so no kubelet is needed.
const AT_ONCE: &str = "grace-period: 0";
const NONE: [&str; 0] = [];

fn worker() -> Worker<'static> {
    ControlPlane::shared().worker()
}

fn empty_dir() -> Value {
    json!({"volumes": [{"name": "scratch", "emptyDir": {}}]})
}

fn claim() -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]})
}

fn set_volumes(worker: &Worker, attached: &[&str], in_use: &[&str]) {
    let attached: Vec<_> = attached.iter().map(|name| json!({"name": name, "devicePath": ""})).collect();
    worker.set_status(json!({"volumesAttached": attached, "volumesInUse": in_use}));
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn evicts_all_but_daemon_set_and_mirror_pods_and_spares_other_nodes() {
    let (worker, neighbour) = (worker(), worker());
    neighbour.pod("elsewhere");
    worker.pod("managed");
    worker.daemon_set(Value::Null);
    worker.pod_with("bare", json!({"ownerReferences": []}), empty_dir());
    worker.pod_with("orphan", json!({"ownerReferences": owned_by("DaemonSet", "gone")}), Value::Null);
    worker.pod_with("static", json!({"annotations": {"kubernetes.io/config.mirror": "1"}}), Value::Null);

    let job = worker.job(AT_ONCE, "");
    job.run("drain").drained();
    assert_eq!(worker.pods(), ["agent", "static"]);
    assert_eq!(neighbour.pods(), ["elsewhere"]);
    assert!(worker.is_cordoned() && !neighbour.is_cordoned());
    assert!(job.root.read("sys/log/web/drain.log").contains("is cordoned"));
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn names_every_refused_pod_before_evicting_any() {
    let worker = worker();
    worker.pod("managed");
    worker.daemon_set(Value::Null);
    worker.pod_with("bare", json!({"ownerReferences": []}), Value::Null);
    worker.pod_with("cache", Value::Null, empty_dir());
    worker.pod_with("orphan", json!({"ownerReferences": owned_by("DaemonSet", "gone")}), Value::Null);

    let strict = "force: false, ignore-daemonsets: false, delete-emptydir-data: false, force-node: true, timeout: 90s";
    worker.job(strict, "").run("drain").refused(&[
        "agent belongs to a DaemonSet, and",
        "bare has no controller",
        "cache has an emptyDir",
        "orphan belongs to a DaemonSet that no longer exists",
    ]);
    assert_eq!(worker.pods(), ["agent", "bare", "cache", "managed", "orphan"]);
    assert!(worker.is_cordoned());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn a_finished_pod_goes_whatever_its_owner_and_volumes() {
    let worker = worker();
    worker.daemon_set(empty_dir());
    worker.plane.patch(&format!("{}/status", worker.pod_path("agent")), json!({"status": {"phase": "Succeeded"}}));
    worker.job("force: false, delete-emptydir-data: false", "").run("drain").drained();
    assert_eq!(worker.pods(), NONE);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn waits_for_pods_to_stop_within_the_grace_period_asked_for() {
    for (setting, seconds) in [("grace-period: 10", 10), ("grace-period: -1", 300), ("", 300)] {
        let worker = worker();
        worker.pod_with("slow", Value::Null, json!({"terminationGracePeriodSeconds": 300}));
        let job = worker.job(setting, "");
        let mut drain = job.start("drain");
        drain.await_log("still stopping");
        drain.keeps_waiting();
        assert_eq!(
            worker.plane.get(&worker.pod_path("slow")).unwrap()["metadata"]["deletionGracePeriodSeconds"],
            seconds
        );
        worker.remove_pod("slow");
        drain.finish().drained();
    }
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn follows_a_budget_one_pod_at_a_time() {
    let worker = worker();
    worker.pod("a");
    worker.pod("b");
    worker.budget("keep-one", 1);
    let job = worker.job(AT_ONCE, "");
    let mut drain = job.start("drain");
    until("one pod went", || worker.pods().len() == 1);
    drain.keeps_waiting();
    assert_eq!(worker.pods().len(), 1);
    worker.allow("keep-one", 1);
    drain.finish().drained();
    assert_eq!(worker.pods(), NONE);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn a_blocking_budget_is_named_at_the_timeout_and_nothing_is_forced() {
    let worker = worker();
    worker.pod("held");
    worker.budget("keep-one", 0);
    let job = worker.job("timeout: 6s", "");
    job.pre_stop(&["VM", "INSTANCE"]);
    job.run("drain").refused(&["gave up after 6s", "held: The disruption budget keep-one"]);
    assert_eq!(worker.pods(), ["held"]);
    assert!(worker.is_cordoned());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn force_node_deletes_only_after_the_timeout_and_only_what_it_would_evict() {
    let worker = worker();
    worker.pod("held");
    worker.daemon_set(Value::Null);
    worker.budget("keep-one", 0);
    let job = worker.job("timeout: 6s, force-node: true", "");
    let log = job.run("drain").drained().stderr;
    assert!(log.find("gave up after 6s").unwrap() < log.find("force-deleting").unwrap());
    assert_eq!(worker.pods(), ["agent"]);

    worker.pod("held");
    let job = worker.job("timeout: 0s, force-node: true", "");
    let mut drain = job.start("drain");
    drain.await_log("keep-one");
    drain.keeps_waiting();
    assert_eq!(worker.pods(), ["agent", "held"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn a_pod_under_two_budgets_fails_while_the_others_go() {
    let worker = worker();
    worker.pod("twice");
    worker.pod_with("free", json!({"labels": {}}), Value::Null);
    worker.budget("first", 1);
    worker.budget("second", 1);
    worker.job(AT_ONCE, "").run("drain").refused(&["twice", "more than one PodDisruptionBudget"]);
    assert_eq!(worker.pods(), ["twice"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn a_forbidden_eviction_or_a_wrong_token_fails_with_no_integer() {
    let worker = worker();
    worker.pod("web");
    let job = worker.job(AT_ONCE, "");
    job.root.file("drain", worker.kubeconfig("no-eviction"));
    job.run("drain").refused(&["pods/eviction", "HTTP 403"]);
    job.root.file("drain", worker.kubeconfig("s3cret-token"));
    job.run("drain").refused(&["HTTP 401"]).never_shows("s3cret-token");
    assert_eq!(worker.pods(), ["web"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn waits_for_a_pod_whose_namespace_is_being_deleted() {
    let worker = worker();
    worker.pod("web");
    let namespace = format!("/api/v1/namespaces/{}", worker.name);
    worker.plane.request(reqwest::Method::DELETE, &namespace, &Value::Null).unwrap();
    let probe = json!({"metadata": {"name": "probe"}});
    until("the server knew of the deletion", || {
        let answer = worker.plane.request(reqwest::Method::POST, &format!("{namespace}/configmaps?dryRun=All"), &probe);
        answer.is_err()
    });
    let job = worker.job(AT_ONCE, "");
    let mut drain = job.start("drain");
    drain.await_log("being terminated");
    drain.keeps_waiting();
    worker.remove_pod("web");
    drain.finish().drained();
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn catches_late_pods_but_not_for_ever() {
    let worker = worker();
    worker.pod_with("anchor", json!({"ownerReferences": []}), Value::Null);
    let job = worker.job("", "");
    let drain = job.start("drain");
    drain.await_log("anchor: evicted");
    for name in ["late-1", "late-2", "late-3"] {
        worker.pod(name);
        drain.await_log(&format!("{name}: evicted"));
        worker.remove_pod(name);
    }
    worker.pod("late-4");
    drain.await_log("late-4: its controller keeps sending it back");
    worker.remove_pod("anchor");
    drain.finish().drained();
    assert_eq!(worker.pods(), ["late-4"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn spares_a_successor_of_the_same_name_on_another_node() {
    let worker = worker();
    worker.pod("db-0");
    worker.budget("keep-one", 0);
    let job = worker.job(AT_ONCE, "");
    let drain = job.start("drain");
    drain.await_log("keep-one");
    worker.remove_pod("db-0");
    worker.pod_with("db-0", Value::Null, json!({"nodeName": "elsewhere"}));
    worker.allow("keep-one", 1);
    drain.finish().drained();
    assert_eq!(worker.pods(), ["db-0"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn reads_every_page_of_pods() {
    let worker = worker();
    (0..260).for_each(|number| worker.pod_with(&format!("bare-{number}"), json!({"ownerReferences": []}), Value::Null));
    let log = worker.job("force: false", "").run("drain").refused(&[]).stderr;
    assert_eq!(log.matches("has no controller").count(), 260);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn deletes_the_node_only_with_its_instance() {
    let worker = worker();
    let job = worker.job(AT_ONCE, "");
    for kept in [&[][..], &["VM"]] {
        job.pre_stop(kept);
        job.run("drain").drained();
        assert!(worker.node().is_some());
    }
    // A deletion that was called off is forgotten when the job starts again.
    job.pre_stop(&["VM", "INSTANCE"]);
    job.run("post-start").succeeds();
    job.run("drain").drained();
    assert!(worker.node().is_some());

    job.pre_stop(&["VM", "INSTANCE"]);
    job.run("drain").drained();
    assert!(worker.node().is_none());
    job.run("drain").drained().says(&["warning: no Node matches"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn keeps_the_node_until_its_volumes_detach() {
    let worker = worker();
    worker.pod_with("db", Value::Null, claim());
    set_volumes(&worker, &["disk-1"], &["disk-1"]);
    let job = worker.job("grace-period: 0, volume-timeout: 4s", "");
    job.pre_stop(&["VM", "INSTANCE"]);
    job.run("drain").refused(&["gave up after 4s", "disk-1"]);
    assert!(worker.node().is_some());

    let job = worker.job(AT_ONCE, "");
    job.pre_stop(&["VM", "INSTANCE"]);
    let mut drain = job.start("drain");
    drain.await_log("disk-1");
    set_volumes(&worker, &["disk-1"], &[]);
    drain.keeps_waiting();
    assert!(worker.node().is_some());
    set_volumes(&worker, &[], &[]);
    drain.finish().drained();
    assert!(worker.node().is_none());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn skipped_pods_keep_their_volumes() {
    let worker = worker();
    worker.pod_with("db", Value::Null, claim());
    worker.daemon_set(claim());
    set_volumes(&worker, &["agents", "dbs"], &["agents", "dbs"]);
    let job = worker.job(AT_ONCE, "");
    let mut drain = job.start("drain");
    drain.await_log("volumes still attached");
    set_volumes(&worker, &["agents", "dbs"], &["agents"]);
    drain.keeps_waiting();
    set_volumes(&worker, &["agents"], &["agents"]);
    drain.finish().drained();
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn a_dead_kubelet_blocks_nothing_even_if_its_pid_is_reused() {
    let worker = worker();
    worker.pod("held");
    worker.pod_with("free", json!({"labels": {}}), Value::Null);
    worker.budget("keep-one", 0);
    set_volumes(&worker, &["disk-1"], &["disk-1"]);
    let job = worker.job("pidfile: $ROOT/pid", "");
    job.run("drain").drained().says(&["no kubelet is running"]);
    assert_eq!(worker.pods(), ["free~", "held"]);

    let _stranger = job.daemon("stranger", "");
    job.pre_stop(&["VM", "INSTANCE"]);
    job.run("drain").drained();
    assert!(worker.node().is_none());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn stops_waiting_when_the_kubelet_dies() {
    let worker = worker();
    worker.pod("web");
    let job = worker.job("pidfile: $ROOT/pid", "");
    let kubelet = job.daemon("kubelet", "");
    let mut drain = job.start("drain");
    drain.await_log("still stopping");
    drain.keeps_waiting();
    drop(kubelet);
    drain.finish().drained();
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn does_not_wait_for_pods_on_a_node_that_the_instance_abandoned() {
    let worker = worker();
    let earlier = format!("{}-earlier", worker.name);
    worker.register(&earlier, "Unknown");
    worker.pod_with("stranded", Value::Null, json!({"nodeName": earlier}));
    worker.job("", "").run("drain").drained();
    assert_eq!(worker.pods(), ["stranded~"]);
}
