//! Three masters: rolling them while a client writes, stopping all, losing one, and restoring after the loss of all.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::cluster::{Cluster, ETCDCTL, ONE_WORKER, found, set};
use crate::instance::Instance;
use crate::servers::{eventually, until};
use crate::support::Run;
use crate::workload::{self, Client};

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn three_masters_roll_stop_and_survive_losses() {
    let ops = set("worker", "kubelet", "cloud-provider", "external") + ONE_WORKER;
    let mut cluster = Cluster::deploy(&["three-masters", "events-store"], &ops);
    cluster.assert_all_ready();
    cluster.assert_etcd_is_whole();
    initialise_as_a_cloud_would(&cluster, "test://first-vm");
    cluster.workers[0].order("recreate").succeeds();
    initialise_as_a_cloud_would(&cluster, "test://second-vm");
    workload::deploy(&cluster, 1, 1);
    workload::await_answers_from(&cluster.workers, || workload::call_from(&cluster.workers[0]));
    let events = |port| {
        let count =
            format!("ETCDCTL_ENDPOINTS=https://127.0.0.1:{port} {ETCDCTL} get --prefix --keys-only /registry/events/");
        cluster.masters[0].shell(&count).trim().len()
    };
    assert!(events(2369) > 0 && events(2379) == 0);

    let client = Client::start(&cluster.workers[0]);
    etcd_keeps_every_write_while_masters_roll(&cluster);
    all_stop_and_start(&cluster);
    let backup = back_up(&cluster);

    // The first master is also the first address that the worker tries.
    cluster.masters.remove(0).lose_vm_and_disk();
    eventually(|| cluster.try_kubectl("scale deployment web --replicas 2"));
    workload::await_replicas(&cluster, 2);
    client.assert_no_failures();
    cluster.workers[0].shell("cd /var/vcap/jobs/kubelet/bin; ./kubelet_ctl stop; ./kubelet_ctl start; ./post-start");

    // With one member gone, neither of the others may stop.
    cluster.masters[0].shell("sed -i 's/timeout: \"5m\"/timeout: \"10s\"/' /var/vcap/jobs/etcd/config/hooks.yml");
    let refusal = Run::of(&mut cluster.masters[0].command(&["/var/vcap/jobs/etcd/bin/drain"]));
    assert_eq!(refusal.fails_with(&["quorum needs 2 other healthy members, not 1"]).stdout, "");

    cluster.masters.iter().for_each(Instance::lose_vm_and_disk);
    cluster.redeploy(&found());
    assert!(cluster.try_kubectl("get deployment web").unwrap_err().contains("NotFound"));
    restore(&cluster, &backup);
    cluster.assert_etcd_is_whole();
    workload::await_replicas(&cluster, 1);
    workload::await_answers_from(&cluster.workers, || workload::call_from(&cluster.masters[1]));
}

/// A providerID cannot be changed, so this fails on the Node of an earlier VM.
fn initialise_as_a_cloud_would(cluster: &Cluster, provider_id: &str) {
    let patch = serde_json::json!({"spec": {"providerID": provider_id, "taints": null}});
    cluster.kubectl(&format!("patch node {} --patch {patch}", cluster.workers[0].ip));
}

fn all_stop_and_start(cluster: &Cluster) {
    // Drain cordons the first, which has no API server to tell when it starts alone.
    cluster.masters[0].order("stop").succeeds();
    cluster.sandbox.run("local stop master --skip-drain").succeeds();
    cluster.sandbox.run("local start master").succeeds();
    let log = cluster.masters[0].shell("cat /var/vcap/sys/log/kubelet/post-start.stderr.log");
    assert!(log.contains("left to post-deploy"), "{log}");
    cluster.assert_etcd_is_whole();
    until("every Node was open", || cluster.nodes().iter().all(|node| node.ends_with(" Ready")));
}

/// Where BBR keeps a job's files on the VM.
const ARTIFACTS: &str = "/var/vcap/store/bbr-backup/etcd";

/// Runs a script as BBR does, as root, and one instance at a time. The first master goes last, as it may.
fn run_bbr_script(cluster: &Cluster, job: &str, script: &str) {
    for master in cluster.masters.iter().rev() {
        master.shell(&format!("BBR_ARTIFACT_DIRECTORY={ARTIFACTS}/ /var/vcap/jobs/{job}/bin/bbr/{script}"));
    }
}

/// Gives the file of each master's snapshot.
fn back_up(cluster: &Cluster) -> Vec<String> {
    cluster.masters.iter().for_each(|master| drop(master.shell(&format!("mkdir -p {ARTIFACTS}"))));
    run_bbr_script(cluster, "etcd", "backup");
    let copy_out = |(index, master): (usize, &Instance)| {
        let file = format!("etcd-{index}.db");
        cluster.sandbox.podman(&format!("cp {}:{ARTIFACTS}/etcd.db {file}", master.container));
        file
    };
    cluster.masters.iter().enumerate().map(copy_out).collect()
}

fn restore(cluster: &Cluster, backup: &[String]) {
    for (master, file) in cluster.masters.iter().zip(backup) {
        master.shell(&format!("mkdir -p {ARTIFACTS}"));
        cluster.sandbox.podman(&format!("cp {file} {}:{ARTIFACTS}/etcd.db", master.container));
    }
    let metadata = cluster.masters[0].shell("/var/vcap/jobs/kube-apiserver/bin/bbr/metadata");
    assert_eq!(
        metadata,
        "{\"restore_should_be_locked_before\":[{\"job_name\":\"etcd\",\"release\":\"kubernetes\"}]}\n"
    );
    run_bbr_script(cluster, "kube-apiserver", "pre-restore-lock");
    run_bbr_script(cluster, "etcd", "pre-restore-lock");
    run_bbr_script(cluster, "etcd", "restore");
    run_bbr_script(cluster, "etcd", "post-restore-unlock");
    run_bbr_script(cluster, "kube-apiserver", "post-restore-unlock");
}

/// Writes through `member` until `is_done`, and gives the count. Raft drops a write that is on its way to a leader which
/// is handing over, so one may have to be made again.
fn keep_writing(member: &Instance, prefix: &str, is_done: &AtomicBool) -> usize {
    let (mut written, mut has_retried) = (0, false);
    while !is_done.load(Ordering::Relaxed) {
        let script = format!("{ETCDCTL} --command-timeout 60s put {prefix}/{written} x && sleep 0.3");
        let put = || Run::of(&mut member.command(&["bash", "-c", &script]));
        let mut run = put();
        if !has_retried && run.stderr.contains("etcdserver: request timed out") {
            (run, has_retried) = (put(), true);
        }
        run.succeeds();
        written += 1;
    }
    written
}

fn etcd_keeps_every_write_while_masters_roll(cluster: &Cluster) {
    let mut written = 0;
    for (index, master) in cluster.masters.iter().enumerate() {
        let (other, rolled) = (&cluster.masters[(index + 1) % 3], AtomicBool::new(false));
        written += std::thread::scope(|scope| {
            let writer = scope.spawn(|| keep_writing(other, &format!("/roll/{index}"), &rolled));
            let restart = master.order("restart");
            rolled.store(true, Ordering::Relaxed);
            restart.succeeds();
            writer.join().unwrap()
        });
    }
    for master in &cluster.masters {
        assert_eq!(
            master.shell(&format!("{ETCDCTL} get --prefix --keys-only /roll/")).matches("/roll/").count(),
            written
        );
    }
    cluster.assert_all_ready();
    println!("{written} writes, none lost");
}
