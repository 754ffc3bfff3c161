//! Bad days for etcd, on masters that run only it and the API server, which makes them quick to restart.

use crate::cluster::{Cluster, example_ops, set};
use crate::instance::Instance;
use crate::servers::{eventually, until};

const OTHER_JOBS: [&str; 9] = [
    "kube-controller-manager",
    "kube-scheduler",
    "node-signer",
    "smoke-test",
    "apply",
    "containerd",
    "pod-network",
    "kube-proxy",
    "kubelet",
];

fn set_zones(zones: &str) -> String {
    format!("- {{type: replace, path: /instance_groups/name=master/azs, value: [{zones}]}}\n")
}

fn set_quota(megabytes: u32) -> String {
    set("master", "etcd", "args?/quota-backend-bytes", &(megabytes << 20).to_string())
}

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn etcd_comes_through_each_bad_day_with_its_data() {
    let removals =
        OTHER_JOBS.map(|job| format!("- {{type: remove, path: /instance_groups/name=master/jobs/name={job}}}\n"));
    let ops = removals.concat() + "- {type: remove, path: /instance_groups/name=worker}\n" + &set_quota(16);
    let mut cluster = Cluster::deploy(&[], &ops);
    cluster.kubectl("create configmap kept");
    the_only_master_founds_nothing_on_an_empty_disk(&cluster);
    a_skipped_minor_version_is_refused(&cluster.masters[0]);

    cluster.redeploy(&example_ops("three-masters"));
    assert_healthy(&cluster);
    for master in &cluster.masters[1..] {
        let log = master.shell("cat /var/vcap/sys/log/kube-apiserver/kube-apiserver.stderr.log");
        assert_eq!(log.matches("Version: v1.").count(), 1, "it started more than once");
    }
    for master in &cluster.masters {
        master.shell("! grep learner /var/vcap/sys/log/kube-apiserver/kube-apiserver.stderr.log");
    }

    a_member_whose_data_goes_waits_to_rejoin(&cluster);
    a_full_store_takes_a_larger_quota(&mut cluster);

    cluster.redeploy(&set_zones("z1, z2"));
    assert_healthy(&cluster);

    // The second zone goes dark, and its master is deleted with no drain.
    cluster.masters[1].lose_vm_and_disk();
    cluster.redeploy(&set_zones("z1, z3"));
    assert_healthy(&cluster);

    one_survivor_recovers_the_quorum(&mut cluster);
}

#[track_caller]
fn assert_healthy(cluster: &Cluster) {
    assert_eq!(cluster.masters.len(), 3);
    cluster.assert_etcd_is_whole();
    for master in &cluster.masters {
        let write =
            format!("/var/vcap/jobs/kubectl/bin/kubectl annotate configmap kept --overwrite by={}-$$", master.ip);
        until("each API server had the data, and could write", || master.try_shell(&write).code == Some(0));
    }
}

/// Takes the data away from a running member, and lets monit start it again.
fn crash_with_no_data(master: &Instance) {
    master.shell(
        "pid=$(cat /var/vcap/sys/run/bpm/etcd/etcd.pid); kill -STOP $pid
         mv /var/vcap/store/etcd/etcd /var/vcap/store/taken; : > /var/vcap/sys/log/etcd/etcd.stderr.log; kill -KILL $pid",
    );
    until("etcd refused to start", || {
        master.shell("cat /var/vcap/sys/log/etcd/etcd.stderr.log").contains("cannot fetch cluster info")
    });
    master.shell("[ ! -e /var/vcap/store/etcd/etcd/member/wal ]");
}

fn the_only_master_founds_nothing_on_an_empty_disk(cluster: &Cluster) {
    let master = &cluster.masters[0];
    crash_with_no_data(master);
    // The request of the first deploy is still in the manifest.
    master.order("restart").fails_with(&["has no data and no other runs", "already founded a cluster"]);
    master.shell("rm -rf /var/vcap/store/etcd/etcd; mv /var/vcap/store/taken /var/vcap/store/etcd/etcd");
}

fn a_skipped_minor_version_is_refused(master: &Instance) {
    let record = "/var/vcap/store/kube-apiserver/minor-version";
    let pre_start = |behind: u32| {
        let script =
            format!("minor=$(cat {record}); trap 'echo $minor > {record}' EXIT; echo $((minor - {behind})) > {record}");
        master.try_shell(&format!("{script}; /var/vcap/jobs/kube-apiserver/bin/pre-start"))
    };
    pre_start(2).fails_with(&["Deploy each minor version in turn"]);
    pre_start(1).succeeds();
}

fn a_member_whose_data_goes_waits_to_rejoin(cluster: &Cluster) {
    crash_with_no_data(&cluster.masters[0]);
    cluster.masters[0].order("restart").succeeds();
    assert_healthy(cluster);
}

fn a_full_store_takes_a_larger_quota(cluster: &mut Cluster) {
    cluster.masters[0].fill_etcd();
    assert!(cluster.try_kubectl("create configmap more").unwrap_err().contains("database space exceeded"));
    cluster.redeploy(&set_quota(256));
    assert_healthy(cluster);
}

fn one_survivor_recovers_the_quorum(cluster: &mut Cluster) {
    let recover = "/var/vcap/jobs/etcd/bin/recover-quorum";
    let survivor = &cluster.masters[2];
    survivor.try_shell(recover).fails_with(&["has a quorum"]);
    cluster.masters[0].lose_vm_and_disk();
    // This one comes back with the data that it had.
    cluster.masters[1].lose_vm();
    survivor.shell(recover);
    eventually(|| cluster.try_kubectl("get configmap kept"));
    cluster.redeploy("");
    assert_healthy(cluster);
    cluster.masters[1].shell("ls /var/vcap/store/etcd/etcd.until-*/member/wal");
}
