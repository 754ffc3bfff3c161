//! `local up`.

use std::path::{Path, PathBuf};

use super::PaceArgs;
use crate::cli::Output;
use crate::cli::deployment::inputs::StateArgs;
use crate::cli::job::watch;
use crate::cli::release::progress::ProgressBars;
use crate::deployment::{DeploymentScope, Releases};
use crate::fault::{Fault, Faults, Result};
use crate::local::{self, HOST, Home, Port, Settings, Site};
use crate::release::Contents;

/// The parts of a release's folder that an instance is made from.
const WATCHED: [&str; 5] = ["jobs", "packages", "src", "config", "blobs"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The deployment's manifest, or - for standard input
    manifest: PathBuf,
    /// Deploy again whenever an input is saved
    #[arg(long)]
    watch: bool,
    /// Open an instance's port on this machine's loopback address; repeats
    #[arg(long, value_name = "GROUP/INDEX:PORT[:LOCAL_PORT]", value_parser = port)]
    publish: Vec<Port>,
    /// Leave out the jobs of releases that were not given, and jobs that need their links
    #[arg(long)]
    skip_missing_releases: bool,
    #[command(flatten)]
    container: ContainerArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(clap::Args)]
pub(super) struct ContainerArgs {
    /// An image, a warden stemcell's tarball, or 'host' [default: the published image for the stemcell's OS]
    #[arg(long, value_name = "STEMCELL")]
    stemcell: Option<String>,
    /// Give the containers root's full powers over this machine, as the real bpm and some jobs need
    #[arg(long)]
    privileged: bool,
}

impl ContainerArgs {
    /// What is not given stays as it was, so that a deploy recreates nothing for want of a flag.
    pub fn settings(&self, ports: Vec<Port>, earlier: Settings) -> Settings {
        let findable = |name: &String| {
            let path = std::fs::canonicalize(name).ok().filter(|path| name != HOST && path.is_file());
            path.map_or_else(|| name.clone(), |path| path.display().to_string())
        };
        Settings {
            stemcell: self.stemcell.as_ref().map(findable).or(earlier.stemcell),
            is_privileged: self.privileged || earlier.is_privileged,
            ports: if ports.is_empty() { earlier.ports } else { ports },
        }
    }
}

/// `PORT` or `PORT:LOCAL_PORT`.
pub(super) fn port_numbers(text: &str) -> std::result::Result<(u16, u16), &'static str> {
    let (inner, outer) = text.split_once(':').unwrap_or((text, text));
    let number = |text: &str| text.parse().ok().filter(|port| *port != 0);
    number(inner).zip(number(outer)).ok_or("expected a port from 1 to 65535")
}

fn port(text: &str) -> std::result::Result<Port, &'static str> {
    const FORM: &str = "expected GROUP/INDEX:PORT, such as web/0:8080";
    let (group, rest) = text.rsplit_once('/').ok_or(FORM)?;
    let (index, ports) = rest.split_once(':').ok_or(FORM)?;
    let (inner, outer) = port_numbers(ports)?;
    Ok(Port { group: group.to_owned(), index: index.parse().or(Err(FORM))?, inner, outer })
}

pub(super) fn run(arguments: &Arguments, name: Option<&str>, output: &Output) -> Result<()> {
    if arguments.state.director {
        return Err(Fault::new("--director reads a director, and `local up` starts from what runs here").into());
    }
    if !arguments.watch {
        return deploy(arguments, name, output);
    }
    if arguments.manifest == Path::new("-") {
        return Err(Fault::new("standard input cannot be watched").help("put the manifest in a file").into());
    }
    watch::repeat(|| inputs(arguments), || deploy(arguments, name, output), output)
}

fn deploy(arguments: &Arguments, chosen: Option<&str>, output: &Output) -> Result<()> {
    let (mut faults, progress) = (Faults::new(), ProgressBars::new(output));
    let mut state = arguments.state.read(Some(&arguments.manifest), output, &mut faults);
    if faults.has_errors() {
        return Err(faults);
    }
    let name = state.documents.deployment_name()?;
    if let Some(chosen) = chosen.filter(|chosen| *chosen != name) {
        return Err(Fault::new(format!("the manifest is that of deployment '{name}', not '{chosen}'")).into());
    }
    let site = Site::to_change(Home::of(&name)?, &progress)?;
    if arguments.state.fetch {
        let wanted = state.wanted_releases();
        Releases::supply(&mut [&mut state], &wanted, |remotes| Contents::fetch_whole(remotes, &progress))?;
    }
    let scope = DeploymentScope { skips_missing_releases: arguments.skip_missing_releases, ..Default::default() };
    let settings = arguments.container.settings(arguments.publish.clone(), site.settings());
    super::report(&site, &local::up(&site, state, &scope, &settings, arguments.pace.pace(), faults)?, output)
}

fn inputs(Arguments { manifest, state, .. }: &Arguments) -> Vec<PathBuf> {
    let renamed = state.release.iter().filter_map(|given| Some(PathBuf::from(given.to_str()?.split_once('=')?.1)));
    let found = state.releases.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let releases = state.release.iter().cloned().chain(renamed).chain(found);
    let parts =
        releases.flat_map(|path| if path.is_dir() { WATCHED.map(|part| path.join(part)).into() } else { vec![path] });
    let documents = [&state.ops_file, &state.cloud_config, &state.runtime_config, &state.linked].into_iter().flatten();
    parts.chain(documents.chain([manifest]).cloned()).chain(state.variables.files()).collect()
}
