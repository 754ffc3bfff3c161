//! Deploys the example manifest onto VMs that share a private network, as a director would.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::release::Release;
use crate::servers::Guard;
use crate::support::{BOSHPACK, Project, REPOSITORY, Run};
use crate::vm::{Vm, names_in};
use crate::workload;

/// What differs from real VMs: no images to pull, no right to lower a process's OOM score or resize the host's
/// connection table, swap that may be on, and processors shared with other VMs.
const NODE_SETTINGS: [(&str, &str, &str); 7] = [
    ("kubelet", "image-archives", "[/var/vcap/data/images]"),
    ("containerd", "pause-image", workload::IMAGE),
    ("containerd", "cri?/restrict_oom_score_adj", "true"),
    ("kube-proxy", "k8s-args", "{conntrack-max-per-core: 0, oom-score-adj: 0}"),
    ("kubelet", "fail-swap-on", "false"),
    ("kubelet", "kubelet-configuration?/evictionHard", "{memory.available: 1Mi}"),
    ("kubelet", "start-timeout", "5m"),
];

/// An operation that sets a property of a job.
pub fn set(group: &str, job: &str, property: &str, value: &str) -> String {
    let (first, rest) = property.split_once("?/").map_or((property, String::new()), |(a, b)| (a, format!("/{b}")));
    format!(
        "- {{type: replace, path: '/instance_groups/name={group}/jobs/name={job}/properties/{first}?{rest}', value: {value}}}\n"
    )
}

/// Renders the example from a tarball, with the example ops files named and then `more_ops`, into `out`.
pub fn render(project: &Project, tarball: &std::path::Path, example_ops: &[&str], more_ops: &str) -> Run {
    // The stand-in for bpm is installed by hand.
    project.file("ops.yml", format!("- {{type: remove, path: /instance_groups/name=master/jobs/name=bpm}}\n- {{type: remove, path: /releases/name=bpm}}\n{more_ops}"));
    let mut command = project.command(BOSHPACK);
    command.args(["deployment", "render", &format!("{REPOSITORY}/examples/kubernetes.yml"), "--release"]).arg(tarball);
    command.args(["--cloud-config", &format!("{REPOSITORY}/examples/cloud-config.yml")]);
    command.args(example_ops.iter().map(|name| format!("--ops-file={REPOSITORY}/examples/ops/{name}.yml")));
    Run::of(command.args("-o ops.yml --vars-store credentials.yml --as-director --strict --out out".split(' ')))
}

pub struct Cluster {
    pub masters: Vec<Vm>,
    pub workers: Vec<Vm>,
    pub project: Project,
    /// A network namespace that holds the bridge between the VMs, and has no way out.
    switch: Child,
    _disks: Guard,
    _one_at_a_time: MutexGuard<'static, ()>,
}

impl Cluster {
    pub fn deploy(example_ops: &[&str], more_ops: &str) -> Cluster {
        assert!(rustix::process::geteuid().is_root(), "the cluster needs root, for namespaces, cgroups and mounts");
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);

        let groups = if example_ops.contains(&"single-node") { &["master"][..] } else { &["master", "worker"] };
        let settings =
            groups.iter().flat_map(|group| NODE_SETTINGS.map(|(job, name, value)| set(group, job, name, value)));
        let (project, release) = (Project::new(), Release::shared());
        render(&project, &release.tarball(), example_ops, &(settings.collect::<String>() + more_ops)).succeeds();
        let instances: Vec<_> = groups.iter().flat_map(|group| Instance::all_of(&project, group)).collect();
        let hosts: String = instances.iter().map(Instance::host_entry).collect();

        let (disks, guard) = Guard::folder();
        std::os::unix::fs::symlink(release.packages(), disks.join("packages")).unwrap();
        let mut cluster = Cluster {
            masters: vec![],
            workers: vec![],
            project,
            switch: switch(),
            _disks: guard,
            _one_at_a_time: turn,
        };
        for Instance { group, ip, rendered, .. } in &instances {
            let vm = Vm::boot(disks.join(ip), rendered, ip, &format!("127.0.0.1 localhost\n{hosts}"));
            workload::write_image(&vm.disk.join("vcap/data/images"));
            cluster.plug_in(&vm);
            if *group == "master" { &mut cluster.masters } else { &mut cluster.workers }.push(vm);
        }
        cluster.masters.iter().chain(&cluster.workers).for_each(Vm::start);
        cluster
    }

    fn plug_in(&self, vm: &Vm) {
        let cable = format!("ip link add name vm{0} up master switch type veth peer name eth0 netns {0}", vm.pid);
        Run::of(
            Command::new("nsenter").args(["--net", "--target", &self.switch.id().to_string()]).args(cable.split(' ')),
        )
        .succeeds();
        vm.shell(&format!(
            "ip address add {}/24 dev eth0; ip link set eth0 up; ip route add default via 10.0.0.1",
            vm.ip
        ));
    }

    /// Runs the `kubectl` job of the last master.
    pub fn kubectl_with(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut command = self.masters.last().unwrap().command(&["/var/vcap/jobs/kubectl/bin/kubectl"]);
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stdout) + &text(output.stderr)) }
    }

    pub fn try_kubectl(&self, words: &str) -> Result<String, String> {
        self.kubectl_with(&words.split(' ').collect::<Vec<_>>(), "")
    }

    #[track_caller]
    pub fn kubectl(&self, words: &str) -> String {
        self.try_kubectl(words).unwrap()
    }

    #[track_caller]
    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {what} --output json"))).unwrap()
    }

    /// Each Node's name and status, as in "10.0.0.2 Ready,SchedulingDisabled".
    #[track_caller]
    pub fn nodes(&self) -> Vec<String> {
        let table = self.kubectl("get nodes --no-headers");
        table.lines().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    pub fn assert_all_ready(&self) {
        let mut ready: Vec<_> = self.masters.iter().chain(&self.workers).map(|vm| format!("{} Ready", vm.ip)).collect();
        ready.sort();
        assert_eq!(self.nodes(), ready);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.switch.wait();
    }
}

fn switch() -> Child {
    let script = "ip link add switch up type bridge && ip address add 10.0.0.1/24 dev switch && echo up && read -r _";
    let mut child = Command::new("unshare")
        .args(["--net", "sh", "-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().expect("cannot make a network namespace").unwrap();
    child
}

struct Instance {
    group: &'static str,
    id: String,
    ip: String,
    rendered: PathBuf,
}

impl Instance {
    fn all_of(project: &Project, group: &'static str) -> Vec<Instance> {
        let folder = project.path("out").join(group);
        let read = |index: &String| {
            let rendered = folder.join(index);
            let hooks: Value =
                serde_yaml::from_slice(&fs::read(rendered.join("kubelet/config/hooks.yml")).unwrap()).unwrap();
            let labels = &hooks["post-start"].as_array().unwrap().last().unwrap()["kubernetes-node-ready"]["labels"];
            let label = |name: &str| labels[name].as_str().unwrap().to_owned();
            Instance { group, id: label("bosh.id"), ip: label("spec.ip"), rendered }
        };
        names_in(&folder).iter().map(read).collect()
    }

    /// Unlike BOSH DNS, this goes on naming a master that is down.
    fn host_entry(&self) -> String {
        let Instance { group, id, ip, .. } = self;
        format!("{ip} {id}.{group}.default.kubernetes.bosh\n{ip} q-s0.{group}.default.kubernetes.bosh\n")
    }
}
