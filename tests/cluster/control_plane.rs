//! Three masters: rolling them while a client writes, and losing one.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::cluster::{Cluster, ONE_WORKER};
use crate::instance::Instance;
use crate::servers::{eventually, until};
use crate::support::Run;
use crate::workload::{self, Client};

const ETCDCTL: &str = "/var/vcap/jobs/etcd/bin/etcdctl";

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn three_masters_roll_and_survive_the_loss_of_one() {
    let mut cluster = Cluster::deploy(&["three-masters", "events-store"], ONE_WORKER);
    cluster.assert_all_ready();
    assert_eq!(cluster.masters[0].shell(&format!("{ETCDCTL} member list")).matches("started").count(), 3);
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

    // The first master is also the first address that the worker tries.
    cluster.masters.remove(0).lose();
    eventually(|| cluster.try_kubectl("scale deployment web --replicas 2"));
    workload::await_replicas(&cluster, 2);
    client.assert_no_failures();
    let worker = &cluster.workers[0];
    worker.order("restart --skip-drain").succeeds();
    until("the worker was Ready", || cluster.nodes().contains(&format!("{} Ready", worker.ip)));

    // With one member gone, neither of the others may stop.
    cluster.masters[0].shell("sed -i 's/timeout: \"5m\"/timeout: \"20s\"/' /var/vcap/jobs/etcd/config/hooks.yml");
    let refusal = Run::of(&mut cluster.masters[0].command(&["/var/vcap/jobs/etcd/bin/drain"]));
    assert_eq!(refusal.fails_with(&["quorum needs 2 other healthy members, not 1"]).stdout, "");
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
