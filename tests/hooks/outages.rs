//! The Kubernetes steps when the API server restarts, is gone, or never replies.

use std::net::TcpListener;

use crate::agent::{DrainAnswer, Job};
use crate::control_plane::{ControlPlane, kubeconfig};
use crate::servers::{free_port, write_certificates};

fn job_for(port: u16, settings: &str) -> Job {
    let common = format!("kubeconfig: $ROOT/kubeconfig, selector: bosh.id=1, {settings}");
    let job = Job::with_plan(&format!("drain: [kubernetes-drain: {{{common}}}]"));
    write_certificates(&job.root.root());
    job.root.file("kubeconfig", kubeconfig(&format!("https://127.0.0.1:{port}"), "ca.pem", "s3cret-token"));
    job
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn both_steps_ride_out_a_restart_and_drain_gives_up_on_a_long_outage() {
    let plane = ControlPlane::new();
    let (patient, impatient, starting) = (plane.worker(), plane.worker(), plane.worker());
    for worker in [&patient, &impatient] {
        worker.pod("held");
        worker.budget("keep-one", 0);
    }
    let jobs = [
        patient.job("grace-period: 0, unreachable-timeout: 0s", ""),
        impatient.job("unreachable-timeout: 5s", ""),
        starting.job("", "timeout: 0s"),
    ];
    let (riding, giving_up) = (jobs[0].start("drain"), jobs[1].start("drain"));
    riding.await_log("keep-one");
    giving_up.await_log("keep-one");

    plane.stop();
    let post_start = jobs[2].start("post-start");
    giving_up.finish().refused(&["unreachable for 5s", "Connection refused"]);
    plane.start();
    patient.allow("keep-one", 1);
    riding.finish().drained();
    post_start.finish().succeeds();
    assert!(patient.pods().is_empty());
}

#[test]
fn a_stopped_server_fails_an_update_but_not_the_deployments_deletion() {
    let job = job_for(free_port(), "unreachable-timeout: 1s");
    for deleted in [&[][..], &["VM", "INSTANCE"]] {
        job.pre_stop(deleted);
        job.run("drain").refused(&["unreachable for 1s", "Connection refused"]);
    }
    job.pre_stop(&["VM", "INSTANCE", "DEPLOYMENT"]);
    job.run("drain").drained().says(&["the deployment is being deleted"]);
}

#[test]
fn a_stopped_server_does_not_block_a_stopped_kubelet() {
    let job = job_for(free_port(), "unreachable-timeout: 1s, pidfile: $ROOT/pid");
    job.run("drain").drained().says(&["the kubelet is not running"]);
}

#[test]
fn a_server_that_never_replies_cannot_outlast_the_timeout() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let job = job_for(silent.local_addr().unwrap().port(), "timeout: 2s, unreachable-timeout: 0s, force-node: true");
    job.run("drain").refused(&["gave up after 2s", "no answer"]);
}
