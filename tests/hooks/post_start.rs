//! `kubernetes-node-ready` against a real API server.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::agent::DrainAnswer;
use crate::control_plane::{ControlPlane, Worker};
use crate::support::seeded;

fn worker() -> Worker<'static> {
    ControlPlane::shared().worker()
}

fn set_unschedulable(worker: &Worker, value: Value) {
    worker.plane.patch(&worker.node_path(), json!({"spec": {"unschedulable": value}}));
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn waits_for_ready_and_quotes_the_last_condition_at_its_deadline() {
    let worker = worker();
    let down = json!({"type": "Ready", "status": "False", "reason": "KubeletNotReady", "message": "cni plugin not initialized"});
    worker.set_status(json!({"conditions": [down]}));
    let run = worker.job("", "timeout: 4s").run("post-start");
    run.refused(&["gave up after 4s", "Ready=False (KubeletNotReady: cni plugin not initialized)"]);

    let job = worker.job("", "");
    let mut post_start = job.start("post-start");
    post_start.await_log("Ready=False");
    post_start.keeps_waiting();
    worker.set_status(json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    post_start.finish().succeeds();
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn does_not_trust_a_ready_left_by_the_previous_kubelet() {
    let worker = worker();
    let report = |time| {
        worker.set_status(json!({"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": time}]}))
    };
    report("2020-01-01T00:00:00Z");
    let job = worker.job("", "pidfile: $ROOT/pid");
    let _kubelet = job.daemon("kubelet", "");
    let mut post_start = job.start("post-start");
    post_start.await_log("before this kubelet started");
    post_start.keeps_waiting();
    report("2200-01-01T00:00:00Z");
    post_start.finish().succeeds();
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn a_wrong_token_fails_without_waiting() {
    let worker = worker();
    let job = worker.job("", "timeout: 0s");
    job.root.file("drain", worker.kubeconfig("wrong"));
    job.run("post-start").refused(&["HTTP 401"]);
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn undoes_its_own_cordon_and_never_an_operators() {
    let worker = worker();
    let job = worker.job("", "");
    let restart = || {
        job.run("drain").drained();
        job.run("drain").drained();
        job.run("post-start").succeeds();
    };
    restart();
    assert!(!worker.is_cordoned());

    set_unschedulable(&worker, json!(true));
    restart();
    assert!(worker.is_cordoned());

    // The operator lifts the cordon of a failed deploy, and later sets their own.
    set_unschedulable(&worker, Value::Null);
    job.run("drain").drained();
    set_unschedulable(&worker, Value::Null);
    set_unschedulable(&worker, json!(true));
    restart();
    assert!(worker.is_cordoned());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn replaces_a_node_left_under_another_name_and_keeps_the_operators_marks() {
    let (worker, neighbour) = (worker(), worker());
    let labels = json!({"team": "blue", "node-role.kubernetes.io/gpu": "", "kubernetes.io/hostname": "old"});
    worker.plane.patch(&worker.node_path(), json!({"metadata": {"labels": labels}, "spec": {"unschedulable": true}}));
    let name = format!("{}-moved", worker.name);
    let job = worker.job("", &format!("name: {name}"));
    let mut post_start = job.start("post-start");
    post_start.await_log("no Node is named");
    post_start.keeps_waiting();
    worker.register(&name, "True");
    post_start.finish().succeeds();

    let node = worker.plane.get(&format!("/api/v1/nodes/{name}")).unwrap();
    assert_eq!(
        node["metadata"]["labels"],
        json!({"bosh.id": worker.name, "team": "blue", "node-role.kubernetes.io/gpu": ""})
    );
    assert_eq!(node["spec"]["unschedulable"], true);
    assert!(worker.node().is_none() && neighbour.node().is_some());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn without_a_name_keeps_the_node_that_is_ready() {
    let worker = worker();
    let earlier = format!("{}-earlier", worker.name);
    worker.register(&earlier, "Unknown");
    worker.job("", "").run("post-start").succeeds();
    assert!(worker.node().is_some() && worker.plane.get(&format!("/api/v1/nodes/{earlier}")).is_none());
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn clears_network_unavailable() {
    let worker = worker();
    let conditions = json!([{"type": "Ready", "status": "True"}, {"type": "NetworkUnavailable", "status": "True"}]);
    worker.set_status(json!({"conditions": conditions}));
    worker.job("", "").run("post-start").succeeds();
    let node = worker.node().unwrap();
    let conditions = node["status"]["conditions"].as_array().unwrap();
    let status_of = |kind| &conditions.iter().find(|condition| condition["type"] == kind).unwrap()["status"];
    assert_eq!([status_of("Ready"), status_of("NetworkUnavailable")], ["True", "False"]);
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    #[ignore = "needs etcd and kube-apiserver"]
    fn labels_and_taints_follow_each_manifest_and_the_operators_stay(
        manifests in prop::collection::vec(prop::collection::btree_map("[a-c]|node-role\\.kubernetes\\.io/x", "[ab]?", 0..4), 1..5),
    ) {
        let worker = worker();
        let theirs = json!({"key": "team", "value": "blue", "effect": "NoSchedule"});
        let marks = json!({"metadata": {"labels": {"team": "blue"}}, "spec": {"taints": [theirs]}});
        worker.plane.patch(&worker.node_path(), marks);
        for labels in manifests {
            let taints: Vec<_> = labels.iter().map(|(key, value)| json!({"key": key, "value": format!("v{value}"), "effect": "NoSchedule"})).collect();
            worker.job("", &format!("labels: {}, taints: {}", json!(labels), json!(taints))).run("post-start").succeeds();

            let (node, mut expected) = (worker.node().unwrap(), json!(labels));
            expected["team"] = json!("blue");
            expected["bosh.id"] = json!(worker.name);
            prop_assert_eq!(&node["metadata"]["labels"], &expected);
            prop_assert_eq!(&node["spec"]["taints"], &json!([vec![theirs.clone()], taints].concat()));
        }
    }
}
