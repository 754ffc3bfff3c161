//! The `local` commands, and the two others that run containers.

pub(super) mod compile;
mod inspect;
pub(super) mod run;
mod up;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::cli::output::counted;
use crate::cli::release::progress::ProgressBars;
use crate::cli::{Outcome, Output};
use crate::fault::{Fault, Result};
use crate::local::{Home, Order, Pace, Site, Touched};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Which deployment, if several are up
    #[arg(long, short = 'd', global = true, value_name = "NAME")]
    deployment: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a deployment in containers on this machine, or update it as a deploy would
    #[command(after_help = "Example:\n  boshpack local up shop.yml --release . --stemcell host")]
    Up(Box<up::Arguments>),
    /// List the instances and their processes
    #[command(after_help = "Example:\n  boshpack local status")]
    Status,
    /// Show the jobs' logs
    #[command(after_help = "Example:\n  boshpack local logs web/0 --job app")]
    Logs(inspect::LogArguments),
    /// Run a command or a shell in an instance, as root
    #[command(after_help = "Example:\n  boshpack local exec web/0 -- monit summary")]
    Exec {
        #[arg(value_name = "GROUP/INDEX")]
        /// The instance
        instance: String,
        /// The program and its arguments [default: a shell]
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Run an errand
    #[command(after_help = "Example:\n  boshpack local errand smoke-test")]
    Errand(inspect::ErrandArguments),
    /// Drain and stop instances' jobs
    #[command(after_help = "Example:\n  boshpack local stop web/0")]
    Stop {
        #[command(flatten)]
        target: Target,
        /// Remove the containers too, keeping persistent disks
        #[arg(long)]
        hard: bool,
    },
    /// Start instances that are stopped or failing
    #[command(after_help = "Example:\n  boshpack local start web/0")]
    Start(Target),
    /// Drain, stop and start instances' jobs
    #[command(after_help = "Example:\n  boshpack local restart web")]
    Restart(Target),
    /// Drain instances and give them new containers, keeping persistent disks
    #[command(after_help = "Example:\n  boshpack local recreate web/0")]
    Recreate(Target),
    /// Drain and remove every instance, keeping persistent disks
    #[command(after_help = "Example:\n  boshpack local down")]
    Down {
        /// Delete the persistent disks too, with the variables that were generated
        #[arg(long)]
        delete_disks: bool,
        /// Run neither pre-stop nor drain
        #[arg(long)]
        skip_drain: bool,
    },
}

#[derive(clap::Args)]
struct Target {
    /// An instance group, or one instance [default: all]
    #[arg(value_name = "GROUP[/INDEX]")]
    instances: Option<String>,
    #[command(flatten)]
    pace: PaceArgs,
}

#[derive(clap::Args)]
struct PaceArgs {
    /// Run neither pre-stop nor drain
    #[arg(long)]
    skip_drain: bool,
    /// Wait for the manifest's least watch time before taking an instance to run, as a director does
    #[arg(long)]
    full_watch_time: bool,
}

impl PaceArgs {
    fn pace(&self) -> Pace {
        Pace { skips_drain: self.skip_drain, watches_in_full: self.full_watch_time }
    }
}

pub(super) fn run(Arguments { command, deployment }: Arguments, output: &Output) -> Result<Outcome> {
    let (name, progress) = (deployment.as_deref(), ProgressBars::new(output));
    let look = || only_if_up(Site::to_look_at(home(name)?, &progress)?);
    let change = || only_if_up(Site::to_change(home(name)?, &progress)?);
    let obey = |order, target: Target| {
        let site = change()?;
        report(&site, &site.obey(order, target.instances.as_deref(), target.pace.pace())?, output)
    };
    match command {
        Command::Up(arguments) => up::run(&arguments, name, output)?,
        Command::Status => inspect::status(&look()?, output)?,
        Command::Logs(arguments) => inspect::logs(&look()?, &arguments, output)?,
        Command::Exec { instance, command } => {
            let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
            let error = look()?.exec(&instance, &command, has_terminal)?.exec();
            return Err(Fault::new(format!("cannot run the container engine: {error}")).into());
        }
        Command::Errand(arguments) => return inspect::errand(&change()?, &arguments, output),
        Command::Stop { target, hard } => obey(if hard { Order::Detach } else { Order::Stop }, target)?,
        Command::Start(target) => obey(Order::Start, target)?,
        Command::Restart(target) => obey(Order::Restart, target)?,
        Command::Recreate(target) => obey(Order::Recreate, target)?,
        Command::Down { delete_disks, skip_drain } => {
            let pace = Pace { skips_drain: skip_drain, ..Pace::default() };
            let site = Home::choose(name)?.map(|home| Site::to_change(home, &progress)).transpose()?;
            // Taking down what is gone is no failure, but the name may be mistyped.
            if site.is_none() && !Home::all_up()?.is_empty() {
                output.faults(&[not_up(name).into_warning()]);
            }
            down(site, delete_disks, pace, output)?;
        }
    }
    Ok(Outcome::Success)
}

fn not_up(name: Option<&str>) -> Fault {
    let message =
        name.map_or_else(|| "no deployment is up".to_owned(), |name| format!("deployment '{name}' is not up"));
    let others = Home::all_up().unwrap_or_default();
    if others.is_empty() {
        return Fault::new(message).help("start one with `boshpack local up MANIFEST`");
    }
    Fault::new(message).help(format!("these are up: {}", others.join(", ")))
}

fn home(name: Option<&str>) -> Result<Home> {
    Ok(Home::choose(name)?.ok_or_else(|| not_up(name))?)
}

fn only_if_up(site: Site) -> Result<Site> {
    if site.is_up() { Ok(site) } else { Err(not_up(Some(site.name())).into()) }
}

fn report(site: &Site, touched: &[Touched], output: &Output) -> Result<()> {
    output.status(match touched.len() {
        0 => format!("Nothing changes in '{}'", site.name()),
        count => format!("Done with {} of '{}'", counted(count, "instance"), site.name()),
    });
    let as_json = |one: &Touched| json!({ "group": one.group, "index": one.index, "action": one.action });
    output.result(
        || json!({ "deployment": site.name(), "changes": Vec::from_iter(touched.iter().map(as_json)) }),
        String::new,
    )
}

fn down(site: Option<Site>, deletes_disks: bool, pace: Pace, output: &Output) -> Result<()> {
    let kept = site.as_ref().map(|site| site.down(deletes_disks, pace)).transpose()?.unwrap_or_default();
    output.status(
        site.map_or_else(|| "There is nothing to take down".to_owned(), |site| format!("'{}' is down", site.name())),
    );
    if !kept.is_empty() {
        output.status(format!(
            "Kept {}; `down --delete-disks` deletes what is kept",
            counted(kept.len(), "persistent disk")
        ));
    }
    output.result(|| json!({ "kept_disks": kept }), String::new)
}
