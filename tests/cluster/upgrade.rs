//! A cluster of version 0.1.0, upgraded and then given new authorities, by the manual's steps and under load.

use crate::cluster::{Cluster, example_ops};
use crate::release::Release;
use crate::support::REPOSITORY;
use crate::workload::{self, Client};

const REPLICAS: usize = 2;

#[test]
#[ignore = "needs root, and what scripts/install-parts installs"]
fn a_cluster_upgrades_in_place_and_replaces_its_authorities() {
    let mut cluster = Cluster::prepare(&[]);
    cluster.up(&Release::first(), "").succeeds();
    cluster.list_instances();
    cluster.kubectl("create secret generic kept --from-literal key=value");
    workload::deploy(&cluster, REPLICAS, 5);
    workload::await_answers_from(&cluster.workers, || workload::call_from(&cluster.masters[0]));
    let clients = [&cluster.masters[0], &cluster.workers[1]].map(Client::start);

    let deploy = |ops: &str| cluster.up(Release::shared(), ops).succeeds();
    deploy(&example_ops("shared-kubelet-identity"));
    // The upgrade's second deploy leaves that file out. Here it is the rotation's first too.
    let trust_both = example_ops("trust-other-authorities");
    deploy(&trust_both);
    assert_serves(&cluster);
    assert!(cluster.try_kubectl("auth can-i --as kubelet-drain delete nodes").unwrap_err().starts_with("no"));

    let trusted = || cluster.workers[0].shell("cat /var/vcap/jobs/kubelet/config/apiserver-ca.pem");
    let both = trusted();
    let edits = format!(
        "-o {REPOSITORY}/examples/vars-store/swap-authorities.yml -o {REPOSITORY}/examples/vars-store/forget-certificates.yml"
    );
    let swapped = cluster.sandbox.run(&format!("deployment interpolate credentials.yml -l credentials.yml {edits}"));
    cluster.sandbox.file("credentials.yml", swapped.succeeds().stdout);
    deploy(&trust_both);
    deploy("");
    assert!(both.trim().ends_with(trusted().trim()) && !both.starts_with(trusted().trim()));
    assert_serves(&cluster);
    clients.into_iter().for_each(Client::assert_no_failures);
}

#[track_caller]
fn assert_serves(cluster: &Cluster) {
    workload::await_replicas(cluster, REPLICAS);
    cluster.assert_all_ready();
    assert_eq!(cluster.get("secret kept")["data"]["key"], "dmFsdWU=");
    // This passes through the API server's check of the kubelet, and the kubelet's of the server.
    cluster.kubectl("exec deployment/web -- /busybox true");
}
