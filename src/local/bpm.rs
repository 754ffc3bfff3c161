//! The stand-in for bpm: a release that has only the job's name, and the files that such a job is given.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::home::state_folder;
use crate::deployment::RenderedJob;
use crate::fault::{Position, Result};
use crate::files;
use crate::job::{RenderedFile, is_valid_name};
use crate::release::Contents;
use crate::yaml::{self, Node};

pub const BPM: &str = "bpm";
pub const PROGRAM: &str = "bin/bpm";
const CONFIG: &str = "config/bpm.yml";

/// What serves as the bpm release when that is not given.
pub fn release() -> Result<Contents> {
    let folder = state_folder()?.join("stand-ins").join(BPM);
    for (name, content) in [("jobs/bpm/monit", ""), ("jobs/bpm/spec", "name: bpm\ntemplates: {}\n")] {
        if !folder.join(name).exists() {
            files::write(&folder.join(name), content.as_bytes(), 0o644)?;
        }
    }
    Contents::open(&folder)
}

fn processes(job: &RenderedJob) -> Vec<Node> {
    // The deployment's check has reported a file that bpm would refuse.
    let config = job.file(CONFIG).and_then(|file| yaml::parse(file, &Position::default()).ok()).unwrap_or_default();
    list(&config, "processes").to_vec()
}

pub fn is_used_by(job: &RenderedJob) -> bool {
    job.file(CONFIG).is_some()
}

pub fn has_privileged_process(job: &RenderedJob) -> bool {
    processes(job).iter().any(is_privileged)
}

/// The files of the job `bpm` on an instance with these jobs.
pub fn files(jobs: &[RenderedJob]) -> Vec<RenderedFile> {
    let program = include_bytes!("bpm.sh").to_vec();
    let mut files = vec![RenderedFile { destination: PROGRAM.to_owned(), content: program, mode: 0o750 }];
    for job in jobs {
        let name = &job.job().spec.name;
        for process in processes(job) {
            if let Some(own) = text(&process, "name").filter(|own| is_valid_name(own)) {
                let (destination, content) = (format!("config/{name}/{own}"), settings(name, &process).into_bytes());
                files.push(RenderedFile { destination, content, mode: 0o640 });
            }
        }
    }
    files
}

fn text<'n>(node: &'n Node, key: &str) -> Option<&'n str> {
    node.get(key).and_then(Node::text)
}

fn list<'n>(node: &'n Node, key: &str) -> &'n [Node] {
    node.get(key).and_then(Node::as_list).unwrap_or_default()
}

fn flag(node: &Node, key: &str) -> bool {
    node.get(key).and_then(Node::as_bool).unwrap_or_default()
}

fn is_privileged(process: &Node) -> bool {
    process.get("unsafe").is_some_and(|settings| flag(settings, "privileged"))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}

/// The variables that `bpm.sh` reads.
fn settings(job: &str, process: &Node) -> String {
    let inner = |section, key| process.get(section).and_then(|section| text(section, key)).unwrap_or_default();
    let when = |key| if flag(process, key) { "yes" } else { "" };
    let capabilities = list(process, "capabilities").iter().filter_map(Node::text);
    let capabilities: String = capabilities.map(|name| format!(",+{}", name.to_lowercase())).collect();
    let job_folder = format!("/var/vcap/jobs/{job}");
    let mut script = String::new();
    for (name, value) in [
        ("executable", text(process, "executable").unwrap_or_default()),
        ("workdir", text(process, "workdir").unwrap_or(&job_folder)),
        ("pre_start", inner("hooks", "pre_start")),
        ("signal", text(process, "shutdown_signal").unwrap_or("TERM")),
        ("open_files", inner("limits", "open_files")),
        ("capabilities", &capabilities),
        ("user", if is_privileged(process) { "root" } else { "vcap" }),
        ("keeps_data", when("ephemeral_disk")),
        ("keeps_store", when("persistent_disk")),
    ] {
        let _ = writeln!(script, "{name}={}", quoted(value));
    }

    let added = list(process, "additional_volumes");
    let unrestricted = process.get("unsafe").map(|settings| list(settings, "unrestricted_volumes"));
    let made = added.iter().filter(|volume| !flag(volume, "mount_only")).filter_map(|volume| text(volume, "path"));
    for (name, words) in [
        ("args", list(process, "args").iter().map(|word| word.text().unwrap_or_default().to_owned()).collect()),
        ("variables", environment(job, process)),
        ("made", made.map(str::to_owned).collect()),
        ("volumes", added.iter().chain(unrestricted.unwrap_or_default()).map(volume).collect()),
    ] {
        let _ = writeln!(script, "{name}=({})", Vec::from_iter(words.iter().map(|word| quoted(word))).join(" "));
    }
    script
}

/// Its options for `mount`, a space, and its path.
fn volume(volume: &Node) -> String {
    let access = if flag(volume, "writable") { "rw" } else { "ro" };
    let execution = if flag(volume, "allow_executions") { "exec" } else { "noexec" };
    format!("{access},{execution} {}", text(volume, "path").unwrap_or_default())
}

fn environment(job: &str, process: &Node) -> Vec<String> {
    let path = format!("/var/vcap/jobs/{job}/bin:/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:.");
    let mut variables = BTreeMap::from([
        ("HOME", format!("/var/vcap/data/{job}")),
        ("LANG", "en_US.UTF-8".to_owned()),
        ("PATH", path),
        ("TMPDIR", format!("/var/vcap/data/{job}/tmp")),
    ]);
    let own = process.get("env").and_then(Node::as_map).into_iter().flat_map(|env| env.iter());
    variables.extend(own.map(|(name, value)| (name.key_text(), value.text().unwrap_or_default().to_owned())));
    variables.iter().map(|(name, value)| format!("{name}={value}")).collect()
}
