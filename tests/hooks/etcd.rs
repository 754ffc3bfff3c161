//! The etcd steps against real members that use mutual TLS.

use std::process::Command;

use serde_json::{Value, json};

use crate::agent::{DrainAnswer, Job};
use crate::servers::{Guard, eventually, free_port, on_path, write_certificates};
use crate::support::{Project, Run};

struct Member {
    process: Option<Guard>,
    job: Job,
    name: String,
    client_url: String,
    peer_url: String,
}

struct Cluster {
    members: Vec<Member>,
    certificates: Project,
    found_at: Option<u64>,
}

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

impl Cluster {
    /// Instances for `size` members, none of them started.
    fn planned(size: usize) -> Cluster {
        let url = || format!("https://127.0.0.1:{}", free_port());
        let member = |index| Member {
            process: None,
            job: Job::with_plan(""),
            name: format!("member-{index}"),
            client_url: url(),
            peer_url: url(),
        };
        let cluster =
            Cluster { members: (0..size).map(member).collect(), certificates: Project::new(), found_at: Some(now()) };
        write_certificates(&cluster.certificates.root());
        (0..size).for_each(|index| cluster.set_timeout(index, "150s"));
        cluster
    }

    /// Starts the members one after another, as BOSH does, and stores a key.
    fn running(size: usize) -> Cluster {
        let mut cluster = Cluster::planned(size);
        (0..size).for_each(|index| cluster.start(index));
        cluster.etcdctl(0, "put greeting hello");
        cluster
    }

    fn file(&self, name: &str) -> String {
        self.certificates.path(name).display().to_string()
    }

    fn set_timeout(&self, index: usize, timeout: &str) {
        let this = &self.members[index];
        let others = self.members.iter().map(|member| &member.client_url).filter(|url| **url != this.client_url);
        let cluster = json!({
            "peer-url": this.peer_url,
            "client-url": this.client_url,
            "others": others.collect::<Vec<_>>(),
            "tls": {"ca": self.file("ca.pem"), "certificate": self.file("cert.pem"), "key": self.file("key.pem")},
        });
        let join = json!({
            "cluster": cluster, "timeout": timeout, "found-at": self.found_at,
            "name": this.name, "bootstrap": index == 0, "data-dir": "$ROOT/store", "flags-file": "$ROOT/flags",
        });
        let plan = json!({
            "pre-start": [{"etcd-join": join}],
            "post-start": [{"etcd-ready": {"cluster": cluster, "timeout": timeout, "data-dir": "$ROOT/store"}}],
            "drain": [{"etcd-drain": {"cluster": cluster, "timeout": timeout}}],
        });
        this.job.set_plan(&plan.to_string());
    }

    fn start(&mut self, index: usize) {
        let tls = ["", "peer-"].map(|side| {
            let (ca, cert, key) = (self.file("ca.pem"), self.file("cert.pem"), self.file("key.pem"));
            format!(
                "--{side}client-cert-auth --{side}trusted-ca-file={ca} --{side}cert-file={cert} --{side}key-file={key}"
            )
        });
        let Member { job, name, client_url, peer_url, process } = &mut self.members[index];
        job.run("pre-start").succeeds();
        let flags = format!(
            "--name={name} --data-dir=store --listen-client-urls={client_url} --advertise-client-urls={client_url} \
             --listen-peer-urls={peer_url} --initial-advertise-peer-urls={peer_url} {} {}",
            tls.join(" "),
            job.root.read("flags")
        );
        *process = Some(Guard::server(&job.root.root(), "etcd", flags.split_whitespace()));
        job.run("post-start").succeeds();
    }

    fn drain(&self, index: usize, deleted: &[&str]) -> Run {
        self.members[index].job.pre_stop(deleted);
        self.members[index].job.run("drain")
    }

    fn etcdctl(&self, index: usize, words: &str) -> Value {
        let mut command = Command::new(on_path("etcdctl"));
        command.current_dir(self.certificates.root()).env_clear().args(words.split(' '));
        command.args(["--cacert=ca.pem", "--cert=cert.pem", "--key=key.pem", "--write-out=json", "--endpoints"]);
        command.arg(&self.members[index].client_url);
        eventually(|| {
            let run = Run::of(&mut command);
            if run.code == Some(0) { Ok(run.json()) } else { Err(run.stderr) }
        })
    }

    fn voters(&self, index: usize) -> usize {
        let list = self.etcdctl(index, "member list");
        list["members"].as_array().unwrap().iter().filter(|member| member["isLearner"] != true).count()
    }

    fn has_data(&self, index: usize) -> bool {
        self.etcdctl(index, "get greeting")["count"] == 1
    }

    fn leads(&self, index: usize) -> bool {
        let status = &self.etcdctl(index, "endpoint status")[0]["Status"];
        status["leader"] == status["header"]["member_id"]
    }
}

#[test]
#[ignore = "needs etcd"]
fn members_join_in_turn_and_stop_only_while_the_rest_make_a_quorum() {
    let mut cluster = Cluster::running(3);
    assert_eq!(cluster.voters(2), 3);
    let leader = eventually(|| (0..3).find(|&index| cluster.leads(index)).ok_or("no leader".to_owned()));
    let other = (leader + 1) % 3;
    cluster.drain(leader, &[]).drained();
    assert!(!cluster.leads(leader));

    cluster.set_timeout(other, "5s");
    cluster.drain(other, &[]).refused(&[&format!("member-{leader} is stopping")]);
    cluster.members[leader].process = None;
    cluster.start(leader);

    cluster.members[leader].process = None;
    assert!(cluster.has_data(other));
    cluster.drain(other, &[]).refused(&["quorum needs 2 other healthy members, not 1"]);
    cluster.drain(other, &["INSTANCE"]).refused(&["quorum needs 2"]);
    cluster.drain(other, &["INSTANCE", "DEPLOYMENT"]).drained();
    cluster.drain(leader, &[]).drained().says(&["not running"]);
    cluster.start(leader);
    cluster.set_timeout(other, "150s");
    cluster.drain(other, &[]).drained();
}

#[test]
#[ignore = "needs etcd"]
fn the_founder_rejoins_as_a_new_member_after_losing_its_disk() {
    let mut cluster = Cluster::running(3);
    cluster.members[0].process = None;
    std::fs::remove_dir_all(cluster.members[0].job.root.path("store")).unwrap();
    cluster.start(0);
    assert!(cluster.has_data(0));
    assert_eq!(cluster.voters(0), 3);
}

#[test]
#[ignore = "needs etcd"]
fn scales_down_to_one_member_and_no_further() {
    let mut cluster = Cluster::running(3);
    cluster.drain(0, &["INSTANCE"]).drained();
    cluster.members[0].process = None;
    cluster.drain(1, &[]).drained().says(&["there are two members"]);
    cluster.drain(1, &["INSTANCE"]).drained();
    cluster.members[1].process = None;
    assert_eq!(cluster.voters(2), 1);
    cluster.drain(2, &["INSTANCE"]).refused(&["would lose the data"]);
    cluster.drain(2, &[]).drained();
    assert!(cluster.has_data(2));
}

#[test]
fn only_the_bootstrap_instance_founds_a_cluster_and_only_when_asked_and_no_other_may_exist() {
    let mut cluster = Cluster::planned(2);
    (0..2).for_each(|index| cluster.set_timeout(index, "2s"));
    cluster.members[1].job.run("pre-start").refused(&["Connection refused"]);

    let silent = std::net::TcpListener::bind(cluster.members[1].client_url.trim_start_matches("https://")).unwrap();
    cluster.members[0].job.run("pre-start").refused(&["gave up after 2s"]);
    drop(silent);

    let mut pre_start = |found_at| {
        cluster.found_at = found_at;
        cluster.set_timeout(0, "150s");
        cluster.members[0].job.run("pre-start")
    };
    let now = now();
    pre_start(None).refused(&["no new cluster was asked for", "start that one first"]);
    pre_start(Some(now - 3700)).refused(&["more than an hour"]);
    pre_start(Some(now + 4000)).refused(&["more than an hour"]);
    pre_start(Some(now)).succeeds();
    pre_start(Some(now)).refused(&["already founded"]);
    assert!(cluster.members[0].job.root.read("flags").contains("--initial-cluster-state=new"));
}

#[test]
#[ignore = "needs etcd"]
fn a_member_keeps_its_data_from_a_cluster_that_was_founded_without_it() {
    let mut cluster = Cluster::running(2);
    cluster.members.iter_mut().for_each(|member| member.process = None);
    std::fs::remove_dir_all(cluster.members[0].job.root.path("store")).unwrap();
    cluster.found_at = Some(now() + 60);
    cluster.set_timeout(0, "150s");
    cluster.start(0);
    cluster.members[1].job.run("pre-start").refused(&["runs another cluster"]);
    assert!(cluster.members[1].job.root.path("store/member/wal").exists());
}

#[test]
#[ignore = "needs etcd"]
fn a_member_is_removed_only_when_it_is_both_unlisted_and_silent() {
    let mut cluster = Cluster::running(3);
    let mut unlisted = cluster.members.pop().unwrap();
    cluster.set_timeout(0, "150s");
    cluster.members[0].job.run("post-start").succeeds();
    assert_eq!(cluster.voters(0), 3);

    unlisted.process = None;
    cluster.members[1].job.run("post-start").succeeds();
    assert_eq!(cluster.voters(0), 3);
    cluster.members[0].job.run("post-start").succeeds().says(&["whose instance is gone"]);
    assert_eq!(cluster.voters(0), 2);
}
