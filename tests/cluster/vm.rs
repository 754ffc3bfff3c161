//! One instance: its namespaces, and what the BOSH agent does in them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::release::Release;
use crate::support::{REPOSITORY, Run};

const MONIT: &str = "monit -c /run/monitrc";

pub struct Vm {
    pub ip: String,
    /// Its /var/vcap is `vcap` in here.
    pub disk: PathBuf,
    pub pid: String,
    name: String,
    jobs: Vec<String>,
    power: Child,
}

fn script() -> Command {
    let mut command = Command::new("bash");
    command.arg(format!("{REPOSITORY}/tests/cluster/vm.sh"));
    command
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

impl Vm {
    /// Boots a VM with no network, and installs the jobs that were rendered into `rendered`.
    pub fn boot(disk: PathBuf, rendered: &Path, ip: &str, hosts: &str) -> Vm {
        for folder in ["vcap/data/jobs", "vcap/jobs/bpm/bin", "vcap/packages", "store"] {
            fs::create_dir_all(disk.join(folder)).unwrap();
        }
        fs::write(disk.join("hosts"), hosts).unwrap();
        let name = format!("boshpack-{}-{}", std::process::id(), ip.replace('.', "-"));
        let mut power =
            script().args(["power", &name]).arg(&disk).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let pid = BufReader::new(power.stdout.take().unwrap()).lines().next().expect("the VM did not boot").unwrap();
        let vm = Vm { ip: ip.to_owned(), disk, pid, name, jobs: names_in(rendered), power };
        vm.install(rendered);
        vm
    }

    fn install(&self, rendered: &Path) {
        Run::of(Command::new("cp").arg("-r").arg(rendered.join(".")).arg(self.disk.join("vcap/data/jobs"))).succeeds();
        Run::of(
            Command::new("install")
                .arg(format!("{REPOSITORY}/tests/cluster/bpm.rb"))
                .arg(self.disk.join("vcap/jobs/bpm/bin/bpm")),
        )
        .succeeds();
        let packages: Vec<_> = self.jobs.iter().flat_map(|job| Release::shared().packages_of(job)).collect();
        self.shell(&format!(
            "cd /var/vcap
             for package in {}; do ln -sfn /var/vcap/data/packages/$package packages/$package; done
             for job in {}; do
               ln -s /var/vcap/data/jobs/$job jobs/$job
               chown -R root:vcap jobs/$job/
               find jobs/$job/ -type d -exec chmod 750 {{}} + -o -path \"jobs/$job/bin/*\" -exec chmod 750 {{}} + -o -exec chmod 640 {{}} +
               install -d -m 770 -g vcap sys/log/$job sys/run/$job data/$job
             done
             printf 'set %s\\n' 'pidfile /run/monit.pid' 'statefile /run/monit.state' 'idfile /run/monit.id' \\
               'log /var/vcap/sys/log/monit.log' | cat - jobs/*/monit | install -m 600 /dev/stdin /run/monitrc",
            packages.join(" "),
            self.jobs.join(" ")
        ));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = script();
        command.args(["enter", &self.name, &self.pid]).args(arguments);
        command
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        Run::of(&mut self.command(&["bash", "-euc", script])).succeeds().stdout
    }

    /// Runs every job's copy of a hook at once, and gives the failures.
    fn hook(&self, hook: &str, environment: &[String], arguments: &[&str]) -> Result<(), String> {
        let jobs = self.jobs.iter().filter(|job| self.disk.join(format!("vcap/data/jobs/{job}/bin/{hook}")).exists());
        let run = |job: &String| {
            let run = Run::of(
                self.command(&[]).args(environment).arg(format!("/var/vcap/jobs/{job}/bin/{hook}")).args(arguments),
            );
            let passed = if hook == "drain" { run.stdout.trim() == "0" } else { run.code == Some(0) };
            if passed { String::new() } else { format!("{job}'s {hook} failed on {}:\n{}", self.ip, run.stderr) }
        };
        let failures: String = std::thread::scope(|scope| {
            let threads: Vec<_> = jobs.map(|job| scope.spawn(|| run(job))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        if failures.is_empty() { Ok(()) } else { Err(failures) }
    }

    #[track_caller]
    fn expect_hook(&self, hook: &str) {
        self.hook(hook, &[], &[]).unwrap_or_else(|failures| panic!("{failures}"));
    }

    #[track_caller]
    pub fn start(&self) {
        self.expect_hook("pre-start");
        self.shell(&format!("{MONIT} start all; {MONIT} -d 2"));
        self.expect_hook("post-start");
    }

    /// Runs pre-stop and drain, for an instance whose next state is `keep` or `delete`.
    pub fn drain(&self, next: &str) -> Result<(), String> {
        let states = [("VM", next), ("INSTANCE", next), ("DEPLOYMENT", "keep")];
        self.hook("pre-stop", &states.map(|(what, state)| format!("BOSH_{what}_NEXT_STATE={state}")), &[])?;
        self.unmonitor();
        self.hook("drain", &[], &[if next == "keep" { "job_changed" } else { "job_shutdown" }, "hash_unchanged"])
    }

    /// From now on, monit does not start a process that has died.
    fn unmonitor(&self) {
        let quit = format!("{MONIT} quit; while [ -e /proc/$pid ]; do sleep 0.1; done");
        self.shell(&format!("pid=$(cat /run/monit.pid) || exit 0; {quit}"));
    }

    pub fn stop(&self) {
        self.unmonitor();
        self.shell(&format!("{MONIT} stop all"));
        self.expect_hook("post-stop");
    }

    /// What a deploy does to an instance that has changed.
    #[track_caller]
    pub fn update(&self) {
        self.drain("keep").unwrap_or_else(|failures| panic!("{failures}"));
        self.stop();
        self.start();
    }

    pub fn drain_log(&self) -> String {
        fs::read_to_string(self.disk.join("vcap/sys/log/kubelet/drain.log")).unwrap_or_default()
    }
}

impl Drop for Vm {
    /// Cuts the power.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = "tail -n 15 /var/vcap/sys/log/monit.log /var/vcap/sys/log/*/*.stderr.log | cut -c -400";
            eprintln!("logs of {}:\n{}", self.ip, Run::of(&mut self.command(&["bash", "-c", logs])).stdout);
        }
        // Waiting closes its stdin.
        let _ = self.power.wait();
    }
}
