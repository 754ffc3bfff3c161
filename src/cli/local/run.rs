//! `job run`: a deployment of one job on one instance, for as long as the command runs.

use std::path::PathBuf;

use serde_json::json;

use super::inspect::{PAUSE, print};
use super::up::{ContainerArgs, port_numbers};
use crate::cli::Output;
use crate::cli::release::progress::ProgressBars;
use crate::cli::variables::VariableArgs;
use crate::deployment::{DeploymentScope, DeploymentState, Documents, Releases};
use crate::fault::{Faults, Position, Result};
use crate::interrupt;
use crate::local::{self, Home, Pace, Port, Settings, Site};
use crate::release::Contents;
use crate::yaml::{self, Node};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The job's name
    job: String,
    /// The job's properties, as a manifest has them; repeat it to merge later files over earlier ones
    #[arg(long, value_name = "FILE")]
    props: Vec<PathBuf>,
    /// The links that it consumes, each as NAME: {instances: […], properties: {…}, address: …}
    #[arg(long, value_name = "FILE")]
    links: Option<PathBuf>,
    /// The release's folder
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Read a release tarball instead
    #[arg(long, value_name = "TARBALL", conflicts_with = "dir")]
    from: Option<PathBuf>,
    /// Open one of its ports on this machine's loopback address; repeats
    #[arg(long, value_name = "PORT[:LOCAL_PORT]", value_parser = port_numbers)]
    publish: Vec<(u16, u16)>,
    #[command(flatten)]
    container: ContainerArgs,
    #[command(flatten)]
    variables: VariableArgs,
}

pub(in crate::cli) fn run(arguments: &Arguments, output: &Output) -> Result<()> {
    let (mut faults, progress, job) = (Faults::new(), ProgressBars::new(output), &arguments.job);
    let (name, source) = (format!("job-run-{job}"), arguments.from.as_ref().unwrap_or(&arguments.dir));
    let manifest = Some(manifest(arguments, &name, &Contents::open(source)?, &mut faults)?);
    let documents = Documents { manifest, variables: arguments.variables.load(&mut faults), ..Documents::default() };
    let state =
        DeploymentState { documents, releases: Releases::open(std::slice::from_ref(source), &[], true, &progress)? };
    if faults.has_errors() {
        return Err(faults);
    }
    let port = |(inner, outer): &(u16, u16)| Port { group: job.clone(), index: 0, inner: *inner, outer: *outer };
    let settings = arguments.container.settings(arguments.publish.iter().map(port).collect(), Settings::default());

    // What an earlier run left for its author to look into.
    if let Some(left) = Home::choose(Some(&name))? {
        Site::to_change(left, &progress)?.down(true, Pace { skips_drain: true, ..Pace::default() })?;
    }
    let site = Site::to_change(Home::of(&name)?, &progress)?;
    interrupt::defer_next();
    local::up(&site, state, &DeploymentScope::default(), &settings, Pace::default(), faults)?;
    output.status(format!("{job} is running; Ctrl-C drains and removes it."));
    let mut logs = site.logs(None, &[])?;
    while !interrupt::was_deferred() {
        print(&logs.news(&site, usize::MAX, true)?, output)?;
        std::thread::sleep(PAUSE);
    }
    let stopped = site.stop_for_good(Pace::default());
    print(&logs.news(&site, usize::MAX, false)?, output)?;
    stopped.and_then(|()| site.down(true, Pace::default())).map(drop)
}

/// The user's files keep their own positions in it, so that faults point at them.
fn manifest(arguments: &Arguments, name: &str, release: &Contents, warnings: &mut Faults) -> Result<Node> {
    let job = release.job(&arguments.job)?;
    let document = |value: serde_json::Value| yaml::parse(value.to_string().as_bytes(), &Position::default());
    let mut usage = document(json!({ "name": arguments.job, "release": release.name, "properties": {} }))?;
    let files = arguments.props.iter().map(|path| ("properties", path));
    for (key, path) in files.chain(arguments.links.iter().map(|path| ("consumes", path))) {
        let given = yaml::read_authored(path, warnings)?;
        if !given.is_null() {
            given.want_map("the file")?;
            usage.deep_merge(one_entry(key, given));
        }
    }
    let (mut jobs, mut releases) = (vec![usage], vec![json!({ "name": release.name, "version": "latest" })]);
    if job.templates.iter().any(|template| template.destination == "config/bpm.yml") && release.name != "bpm" {
        jobs.push(document(json!({ "name": "bpm", "release": "bpm" }))?);
        releases.push(json!({ "name": "bpm", "version": "latest" }));
    }
    let mut group = document(json!({
        "name": arguments.job,
        "instances": 1,
        "azs": ["z1"],
        "vm_type": "default",
        "stemcell": "default",
        "networks": [{ "name": "default" }],
        "persistent_disk": 10_240,
    }))?;
    group.deep_merge(one_entry("jobs", Node::list(jobs, &Position::default())));
    let mut manifest = document(json!({
        "name": name,
        "releases": releases,
        "stemcells": [{ "alias": "default", "os": "ubuntu-noble", "version": "latest" }],
        "update": { "canaries": 1, "max_in_flight": 1, "canary_watch_time": 10_000, "update_watch_time": 10_000 },
    }))?;
    manifest.deep_merge(one_entry("instance_groups", Node::list(vec![group], &Position::default())));
    Ok(manifest)
}

fn one_entry(key: &str, value: Node) -> Node {
    let at = Position::default();
    Node::map([(Node::string(key, &at), value)].into_iter().collect(), &at)
}
