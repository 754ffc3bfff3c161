//! Deploys the example manifest with `local up`, on a podman that has no way out.

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::instance::Instance;
use crate::release::{PARTS, Release, now};
use crate::sandbox::{Background, Sandbox};
use crate::support::{BOSHPACK, REPOSITORY, Run};
use crate::workload;

/// What differs from real VMs: no images to pull, no right to lower a process's OOM score or resize the host's
/// connection table, swap that may be on, a disk that may be nearly full, and processors shared with other VMs.
const NODE_SETTINGS: [(&str, &str, &str); 8] = [
    ("kubelet", "image-archives", "[/mnt/images]"),
    ("containerd", "pause-image", workload::IMAGE),
    ("containerd", "cri?/restrict_oom_score_adj", "true"),
    ("kube-proxy", "k8s-args", "{conntrack-max-per-core: 0, oom-score-adj: 0}"),
    ("kubelet", "fail-swap-on", "false"),
    (
        "kubelet",
        "kubelet-configuration?/evictionHard",
        "{memory.available: 1Mi, nodefs.available: 0%, imagefs.available: 0%}",
    ),
    ("kubelet", "kubelet-configuration?/imageGCHighThresholdPercent", "100"),
    ("kubelet", "start-timeout", "5m"),
];

pub const ETCDCTL: &str = "/var/vcap/jobs/etcd/bin/etcdctl";
pub const ONE_WORKER: &str = "- {type: replace, path: /instance_groups/name=worker/instances, value: 1}\n";

/// An operation that sets a property of a job.
pub fn set(group: &str, job: &str, property: &str, value: &str) -> String {
    let (first, rest) = property.split_once("?/").map_or((property, String::new()), |(a, b)| (a, format!("/{b}")));
    format!(
        "- {{type: replace, path: '/instance_groups/name={group}/jobs/name={job}/properties/{first}?{rest}', value: {value}}}\n"
    )
}

pub fn example_ops(name: &str) -> String {
    std::fs::read_to_string(format!("{REPOSITORY}/examples/ops/{name}.yml")).unwrap()
}

/// Asks for a new cluster, as of now.
pub fn found() -> String {
    example_ops("found").replace("((now))", &now().to_string())
}

pub struct Cluster {
    pub masters: Vec<Instance>,
    pub workers: Vec<Instance>,
    _mirror: Background,
    pub sandbox: Arc<Sandbox>,
}

impl Cluster {
    /// Deploys the example, with the example ops files named and then `more_ops`.
    pub fn deploy(example_names: &[&str], more_ops: &str) -> Cluster {
        let mut cluster = Cluster::prepare(example_names);
        cluster.redeploy(&(found() + more_ops));
        cluster
    }

    /// Readies an engine and the operations, and deploys nothing.
    pub fn prepare(example_names: &[&str]) -> Cluster {
        let sandbox = Arc::new(Sandbox::new());
        prepare_engine(&sandbox);
        let mut server = sandbox.inside("bash", "-c");
        server.args(["exec -a httpd busybox.static -f -h \"$0\""]).arg(Release::shared().mirror());
        let mirror = Background(server.spawn().unwrap());

        let groups = if example_names.contains(&"single-node") { &["master"][..] } else { &["master", "worker"] };
        let settings =
            groups.iter().flat_map(|group| NODE_SETTINGS.map(|(job, name, value)| set(group, job, name, value)));
        sandbox.file("ops.yml", example_names.iter().copied().map(example_ops).chain(settings).collect::<String>());
        Cluster { masters: vec![], workers: vec![], _mirror: mirror, sandbox }
    }

    /// Deploys again, with these operations after all earlier ones.
    pub fn deploy_with(&self, more_ops: &str) -> Run {
        self.sandbox.file("ops.yml", self.sandbox.read("ops.yml") + more_ops);
        self.up(Release::shared(), "")
    }

    /// The same, for a deploy that must succeed and may change which instances there are.
    #[track_caller]
    pub fn redeploy(&mut self, more_ops: &str) {
        self.deploy_with(more_ops).succeeds();
        self.list_instances();
    }

    pub fn list_instances(&mut self) {
        self.masters = Instance::all_of(&self.sandbox, "master");
        self.workers = Instance::all_of(&self.sandbox, "worker");
    }

    /// Deploys a release's example, with operations that hold for this once.
    pub fn up(&self, release: &Release, passing_ops: &str) -> Run {
        self.sandbox.file("all-ops.yml", self.sandbox.read("ops.yml") + passing_ops);
        let flags = "-o all-ops.yml --vars-store credentials.yml --stemcell host --privileged --json";
        let mut command = self.sandbox.inside(BOSHPACK, &format!("local up {flags}"));
        command.arg(release.manifest()).arg(format!("--cloud-config={REPOSITORY}/examples/cloud-config.yml"));
        Run::of(command.arg("--release").arg(release.tarball()))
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

    #[track_caller]
    pub fn apply(&self, objects: &str) {
        self.kubectl_with(&["apply", "--filename", "-"], objects).unwrap();
    }

    /// Every master is a voter, and no other member is listed.
    #[track_caller]
    pub fn assert_etcd_is_whole(&self) {
        for master in &self.masters {
            let list = master.shell(&format!("{ETCDCTL} endpoint health && {ETCDCTL} member list"));
            let members: Vec<_> = list.lines().filter(|line| line.contains(":2380")).collect();
            assert_eq!(members.len(), self.masters.len(), "{list}");
            assert!(members.iter().all(|member| member.contains(", started,") && member.ends_with("false")), "{list}");
        }
    }

    /// Each Node's name and status, as in "10.0.0.2 Ready,SchedulingDisabled".
    #[track_caller]
    pub fn nodes(&self) -> Vec<String> {
        let table = self.kubectl("get nodes --no-headers");
        table.lines().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    pub fn assert_all_ready(&self) {
        let mut ready: Vec<_> =
            self.masters.iter().chain(&self.workers).map(|one| format!("{} Ready", one.ip)).collect();
        ready.sort();
        assert_eq!(self.nodes(), ready);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = self.sandbox.run("local logs --num 10").stdout;
            let errors = logs.lines().filter(|line| line.contains(".stderr.log | "));
            errors.for_each(|line| eprintln!("{line:.400}"));
        }
    }
}

/// Gives each container the real programs, the pods' image, and the shield between a kubelet and this machine.
fn prepare_engine(sandbox: &Sandbox) {
    let release = Release::shared();
    workload::write_image(&sandbox.path("images"));
    let mut volumes = vec![
        format!("{}:/mnt/images:ro", sandbox.path("images").display()),
        format!("{REPOSITORY}/tests/cluster/shield.sh:/mnt/shield.sh:ro"),
    ];
    volumes.extend(release.prefixes.iter().map(|prefix| format!("{0}:{PARTS}{0}:ro", prefix.display())));
    let hook = json!({
        "version": "1.0.0",
        "hook": {"path": "/bin/bash", "args": ["bash", "/mnt/shield.sh"]},
        "when": {"always": true},
        "stages": ["startContainer"],
    });
    sandbox.file("hooks/shield.json", hook.to_string());
    sandbox.configure("engine", &format!("hooks_dir = {}", json!([sandbox.path("hooks")])));
    sandbox.configure("containers", &format!("volumes = {}", json!(volumes)));
    // Names that the hosts file lacks then fail at once.
    sandbox.configure("containers", "cgroupns = 'private'\ndns_servers = ['127.0.0.1']");
    // podman's rules would otherwise rewrite the addresses of what passes between nodes and pods.
    let filter = "/proc/sys/net/bridge/bridge-nf-call-iptables";
    Run::of(sandbox.inside("sh", "-c").arg(format!("[ ! -e {filter} ] || echo 0 > {filter}"))).succeeds();

    let writable = sandbox.podman("run --rm --privileged --rootfs /:O find /proc/sys/vm/swappiness -writable");
    assert_eq!(writable, "", "this podman does not run the shield");
}
