//! One instance of a cluster, reached through the local commands.

use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use crate::cluster::ETCDCTL;
use crate::sandbox::Sandbox;
use crate::support::{BOSHPACK, Run};

pub struct Instance {
    /// As in `worker/0`.
    pub name: String,
    pub ip: String,
    pub container: String,
    sandbox: Arc<Sandbox>,
}

impl Instance {
    pub fn all_of(sandbox: &Arc<Sandbox>, group: &str) -> Vec<Instance> {
        let status = sandbox.run("local status --json").succeeds().json();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let read = |one: &Value| Instance {
            name: format!("{group}/{}", one["index"]),
            ip: text(&one["ips"][0]),
            container: text(&one["container"]),
            sandbox: sandbox.clone(),
        };
        status["instances"].as_array().unwrap().iter().filter(|one| one["group"] == group).map(read).collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.inside(BOSHPACK, &format!("local exec {} --", self.name));
        command.args(arguments);
        command
    }

    pub fn try_shell(&self, script: &str) -> Run {
        Run::of(&mut self.command(&["bash", "-euc", script]))
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.try_shell(script).succeeds().stdout
    }

    /// Runs `local stop`, `start` or `restart` on it.
    pub fn order(&self, command: &str) -> Run {
        self.sandbox.run(&format!("local {command} {}", self.name))
    }

    /// Writes to a master's etcd until it is at its quota, which must be under 25 MB.
    #[track_caller]
    pub fn fill_etcd(&self) {
        let fill =
            format!("for n in $(seq 30); do head -c 700000 /dev/urandom | base64 | {ETCDCTL} put /fill/$n; done");
        self.try_shell(&fill).fails_with(&["database space exceeded"]);
    }

    /// Ends every process at once, with no hook run. The next deploy finds the VM missing.
    pub fn lose_vm(&self) {
        self.sandbox.podman(&format!("rm --force --time 0 {}", self.container));
    }

    pub fn lose_vm_and_disk(&self) {
        let details = self.sandbox.podman(&format!("inspect {}", self.container));
        let details: Value = serde_json::from_str(&details).unwrap();
        let mut mounts = details[0]["Mounts"].as_array().unwrap().iter();
        let disk = mounts.find(|mount| mount["Destination"] == "/var/vcap/store").unwrap();
        self.lose_vm();
        self.sandbox.podman(&format!("volume rm {}", disk["Name"].as_str().unwrap()));
    }
}
