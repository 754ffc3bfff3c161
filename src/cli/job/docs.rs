//! `job docs`.

use std::path::PathBuf;

use serde_json::json;

use super::Source;
use crate::check::docs::reference;
use crate::cli::output::counted;
use crate::cli::{Outcome, Output};
use crate::fault::{Fault, Faults, Result};
use crate::files;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The jobs to describe [default: all]
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    #[command(flatten)]
    source: Source,
    /// Write DIR/JOB.md for each, instead of printing
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// With --out, write nothing, and fail if a page is not current
    #[arg(long, requires = "out")]
    check: bool,
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    let release = arguments.source.open()?;
    let jobs = if arguments.jobs.is_empty() {
        release.jobs()?
    } else {
        Faults::gather(arguments.jobs.iter().map(|name| release.job(name)))?
    };
    let pages: Vec<_> = jobs.iter().map(|job| (&job.spec.name, reference(job))).collect();
    if let Some(folder) = &arguments.out {
        Faults::gather(pages.iter().map(|(name, page)| {
            let path = folder.join(format!("{name}.md"));
            match files::read(&path) {
                _ if name.contains('/') => Err(Fault::new(format!("'{name}' cannot be a job's name")).into()),
                Ok(current) if current == page.as_bytes() => Ok(()),
                _ if arguments.check => {
                    let fault = Fault::new(format!("the reference of job '{name}' is not current")).in_file(&path);
                    Err(fault.help("run this again without --check").into())
                }
                _ => files::write(&path, page.as_bytes(), 0o644),
            }
        }))?;
        output.status(format!("{} in {} up to date", counted(pages.len(), "page"), folder.display()));
    }
    output.result(
        || pages.iter().map(|(name, page)| json!({ "name": name, "markdown": page })).collect(),
        || pages.iter().filter(|_| arguments.out.is_none()).map(|(_, page)| &**page).collect::<Vec<_>>().join("\n"),
    )?;
    Ok(Outcome::Success)
}
