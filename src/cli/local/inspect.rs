//! `local status`, `logs` and `errand`.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::cli::output::table;
use crate::cli::{Outcome, Output};
use crate::fault::{Fault, Result};
use crate::local::{ErrandRun, Health, InstanceStatus, LogLine, Process, ProcessState, Site};

pub(super) const PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(super) struct LogArguments {
    /// An instance group, or one instance [default: all]
    #[arg(value_name = "GROUP[/INDEX]")]
    instances: Option<String>,
    /// Only this job's; repeats
    #[arg(long, value_name = "NAME")]
    job: Vec<String>,
    /// Go on printing new lines
    #[arg(long, short = 'f')]
    follow: bool,
    /// How many lines to show from the end of each file
    #[arg(long, value_name = "N", default_value = "100")]
    num: usize,
}

#[derive(clap::Args)]
pub(super) struct ErrandArguments {
    /// A job with a bin/run, or an errand's instance group
    name: String,
    /// Only on this instance group or instance
    #[arg(long, value_name = "GROUP[/INDEX]")]
    instance: Option<String>,
    /// Keep the container that was made for it
    #[arg(long)]
    keep_alive: bool,
}

fn health(instance: &InstanceStatus) -> &'static str {
    match instance.health {
        Health::Running => "running",
        Health::Failing => "failing",
        Health::Stopped => "stopped",
        Health::Missing => "missing",
    }
}

fn state(process: &Process) -> &'static str {
    match process.state {
        ProcessState::Running => "running",
        ProcessState::Starting => "starting",
        ProcessState::Gone | ProcessState::Failing => "failing",
        ProcessState::Unmonitored => "stopped",
    }
}

pub(super) fn status(site: &Site, output: &Output) -> Result<()> {
    let instances = site.status()?;
    let as_json = |one: &InstanceStatus| {
        let processes =
            one.processes.iter().map(|own| json!({ "name": own.name, "state": state(own), "pid": own.pid }));
        let ports = one.ports.iter().map(|(outer, inner)| json!({ "port": inner, "local_port": outer }));
        json!({
            "group": one.group,
            "index": one.index,
            "id": one.id,
            "az": one.az,
            "state": health(one),
            "ips": one.ips,
            "published": Json::from_iter(ports),
            "container": one.container,
            "processes": Json::from_iter(processes),
        })
    };
    let rows = |one: &InstanceStatus| {
        let ips = Vec::from_iter(one.ips.iter().map(ToString::to_string)).join(" ");
        let ports =
            Vec::from_iter(one.ports.iter().map(|(outer, inner)| format!("127.0.0.1:{outer}->{inner}"))).join(" ");
        let (name, az) = (format!("{}/{}", one.group, one.index), one.az.clone().unwrap_or_default());
        let mut rows = vec![[name.clone(), "-".to_owned(), health(one).to_owned(), az, ips, ports]];
        rows.extend(one.processes.iter().map(|own| [&name, &own.name, state(own), "", "", ""].map(str::to_owned)));
        rows
    };
    output.result(
        || json!({ "deployment": site.name(), "instances": Json::from_iter(instances.iter().map(as_json)) }),
        || table(["Instance", "Process", "State", "AZ", "IPs", "Published"], instances.iter().flat_map(rows)),
    )
}

pub(super) fn logs(site: &Site, arguments: &LogArguments, output: &Output) -> Result<()> {
    let mut logs = site.logs(arguments.instances.as_deref(), &arguments.job)?;
    let lines = logs.news(site, arguments.num, arguments.follow)?;
    if output.json && !arguments.follow {
        return output.result(|| json!({ "lines": Json::from_iter(lines.iter().map(line_as_json)) }), String::new);
    }
    print(&lines, output)?;
    if !arguments.follow {
        return Ok(());
    }
    loop {
        std::thread::sleep(PAUSE);
        print(&logs.news(site, usize::MAX, true)?, output)?;
    }
}

fn line_as_json(LogLine { instance, file, text }: &LogLine) -> Json {
    json!({ "instance": instance, "file": file, "text": text })
}

pub(super) fn print(lines: &[LogLine], output: &Output) -> Result<()> {
    let shown = |line: &LogLine| match output.json {
        true => format!("{}\n", line_as_json(line)),
        false => format!("{} {} | {}\n", line.instance, line.file, line.text),
    };
    output.bytes(lines.iter().map(shown).collect::<String>().as_bytes())
}

pub(super) fn errand(site: &Site, arguments: &ErrandArguments, output: &Output) -> Result<Outcome> {
    let runs = site.errand(&arguments.name, arguments.instance.as_deref(), arguments.keep_alive)?;
    let as_json = |ErrandRun { instance, exit_code, stdout, stderr }: &ErrandRun| json!({ "instance": instance, "exit_code": exit_code, "stdout": stdout, "stderr": stderr });
    output.result(
        || json!({ "runs": Json::from_iter(runs.iter().map(as_json)) }),
        || runs.iter().map(|run| &*run.stdout).collect(),
    )?;
    let mut outcome = Outcome::Success;
    for ErrandRun { instance, exit_code, stderr, .. } in &runs {
        if *exit_code != 0 {
            let fault = Fault::new(format!("{instance}: errand '{}' exited with {exit_code}", arguments.name));
            output.faults(&[if stderr.is_empty() { fault } else { fault.note(format!("its stderr:\n{stderr}")) }]);
            outcome = Outcome::Findings;
        } else if !stderr.is_empty() {
            output.status(stderr.trim_end());
        }
    }
    Ok(outcome)
}
