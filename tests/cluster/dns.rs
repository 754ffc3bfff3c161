//! Cluster DNS, with a real CoreDNS in an image of its own.

use std::fs;

use serde_json::json;

use crate::cluster::{Cluster, set};
use crate::servers::{eventually, on_path, until};
use crate::workload::{self, IMAGE};

const COREDNS: &str = "registry.test/coredns:1";

/// Gives the operations that make the cluster use it.
pub fn provide_image(cluster: &Cluster) -> String {
    let program = fs::read(on_path("coredns")).unwrap();
    let config = json!({"Entrypoint": ["/coredns"]});
    workload::write_archive(&cluster.sandbox.path("images/coredns.tgz"), COREDNS, &[("coredns", &program)], &config);
    // As on noble, the VM's own list lacks BOSH DNS. Nothing answers at this address, which is the sandbox's.
    cluster.sandbox.file("images/resolv.conf", "nameserver 10.0.0.1\n");
    let resolver = |group| set(group, "kubelet", "resolv-conf", "/mnt/images/resolv.conf");
    set("master", "apply", "images?/coredns", COREDNS) + &resolver("master") + &resolver("worker")
}

fn serving_nodes(cluster: &Cluster) -> Vec<String> {
    let slices = cluster.get("endpointslices --namespace kube-system --selector kubernetes.io/service-name=kube-dns");
    let endpoints = slices["items"][0]["endpoints"].as_array().into_iter().flatten();
    let ready = endpoints.filter(|endpoint| endpoint["conditions"]["ready"] == true);
    let mut nodes: Vec<_> = ready.map(|endpoint| endpoint["nodeName"].as_str().unwrap().to_owned()).collect();
    nodes.sort();
    nodes
}

#[track_caller]
pub fn await_answer(cluster: &Cluster, name: &str, address: &str) {
    let question = format!("exec client -- busybox timeout 3 busybox nslookup -type=a {name}.");
    eventually(|| {
        let answer = cluster.try_kubectl(&question)?;
        if answer.contains(&format!("Address: {address}\n")) { Ok(()) } else { Err(answer) }
    });
}

pub fn spreads_and_resolves_bosh_names(cluster: &Cluster) {
    let nodes: Vec<_> = cluster.masters.iter().chain(&cluster.workers).collect();
    // Each VM serves its hosts file where BOSH DNS would be, and refuses other names.
    for node in &nodes {
        node.shell(
            "ip address add 169.254.0.2/32 dev lo; mkdir /run/dns; cd /run/dns
             tar --extract --file /mnt/images/coredns.tgz --to-stdout layer.tar | tar --extract
             printf 'bosh {\n bind 169.254.0.2\n hosts\n}\n' > Corefile
             setsid --fork ./coredns < /dev/null &> log",
        );
    }
    // The autoscaler has no image here. It would ask for these pods while the master is the only Node.
    cluster.kubectl("cordon --selector !node-role.kubernetes.io/control-plane");
    cluster.kubectl("scale --namespace kube-system deployment/coredns --replicas 3");
    until("two pods waited for a Node", || {
        let reasons = "get pods --namespace kube-system --selector k8s-app=kube-dns --output jsonpath={..reason}";
        cluster.kubectl(reasons).matches("Unschedulable").count() == 2
    });
    cluster.kubectl("uncordon --selector !node-role.kubernetes.io/control-plane");
    let mut addresses: Vec<_> = nodes.iter().map(|node| node.ip.clone()).collect();
    addresses.sort();
    until("each Node served DNS", || serving_nodes(cluster) == addresses);
    until("one had to stay", || cluster.get("pdb coredns --namespace kube-system")["status"]["desiredHealthy"] == 1);

    let pinned = json!({"spec": {"nodeName": cluster.masters[0].ip}});
    cluster.kubectl(&format!("run client --image {IMAGE} --overrides {pinned}"));
    await_answer(cluster, "q-s0.master.default.kubernetes.bosh", &cluster.masters[0].ip);
}
