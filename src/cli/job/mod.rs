//! The `job` commands.

mod compare;
mod docs;
mod render;
mod test;
pub(super) mod watch;

use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::json;

use crate::cli::output::table;
use crate::cli::{Outcome, Output};
use crate::fault::{Faults, Result};
use crate::files;
use crate::job::{Job, scaffold};
use crate::release::{Contents, pack_job};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show the files that a director would write for a job
    #[command(
        after_help = "Example:\n  boshpack job render kubelet --props examples/kubelet.yml --file config/kubeconfig"
    )]
    Render(Box<render::Arguments>),
    /// Run one job in a container, with its logs, until Ctrl-C removes it with its disk
    #[command(after_help = "Example:\n  boshpack job run app --stemcell host")]
    Run(Box<super::local::run::Arguments>),
    /// List a release's jobs with their fingerprints
    #[command(after_help = "Example:\n  boshpack job list --json")]
    List(Source),
    /// Write one job's tarball, as a release holds it
    #[command(after_help = "Example:\n  boshpack job bundle kubelet --out kubelet.tgz")]
    Bundle {
        /// The job's name
        job: String,
        /// Where to write it [default: JOB.tgz]
        #[arg(long, visible_alias = "tarball", value_name = "PATH")]
        out: Option<PathBuf>,
        #[command(flatten)]
        source: Source,
    },
    /// Start a small working job, with a test
    #[command(after_help = "Example:\n  boshpack job new web")]
    New {
        /// The job's name
        job: String,
        /// The release's folder
        #[arg(long, default_value = ".")]
        dir: PathBuf,
    },
    /// Run the tests in spec/, or compare jobs with another version of themselves
    #[command(
        after_help = "Examples:\n  boshpack job test app --filter greeting\n  boshpack job test app --against HEAD"
    )]
    Test(test::Arguments),
    /// Write jobs' references as Markdown
    #[command(after_help = "Example:\n  boshpack job docs --out docs/jobs")]
    Docs(docs::Arguments),
}

/// Where jobs are read from.
#[derive(clap::Args)]
pub(super) struct Source {
    /// The release's folder
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Read a release tarball or a job bundle instead
    #[arg(long, value_name = "TARBALL", conflicts_with = "dir")]
    from: Option<PathBuf>,
}

impl Source {
    fn open(&self) -> Result<Contents> {
        Contents::open(self.from.as_ref().unwrap_or(&self.dir))
    }
}

pub(super) fn run(command: Command, output: &Output) -> Result<Outcome> {
    match command {
        Command::Render(arguments) if arguments.watch => watch::run(&arguments, output)?,
        Command::Render(arguments) => render::run(&arguments, output)?,
        Command::Run(arguments) => super::local::run::run(&arguments, output)?,
        Command::List(source) => list(&source.open()?, output)?,
        Command::Bundle { job, out, source } => {
            let (release, path) = (source.open()?, out.unwrap_or_else(|| format!("{job}.tgz").into()));
            let job = release.job(&job)?;
            let fingerprint = release.fingerprint(&job)?;
            output.faults(&job.build_warnings());
            files::write_chosen(&path, &pack_job(&release.bundle_files(&job)?)?, 0o644)?;
            let as_json =
                || json!({ "name": job.spec.name, "fingerprint": fingerprint, "tarball": path.to_string_lossy() });
            output.result(as_json, || format!("{}\n", path.display()))?;
        }
        Command::New { job, dir } => {
            Contents::open(&dir)?;
            let written: Vec<_> = scaffold::create(&dir, &job)?.iter().map(|path| path.display().to_string()).collect();
            output.result(|| json!({ "name": job, "files": written }), || written.join("\n") + "\n")?;
            output.status(format!("Try `boshpack job render {job}` and `boshpack job test {job}`."));
        }
        Command::Test(arguments) => return test::run(&arguments, output),
        Command::Docs(arguments) => return docs::run(&arguments, output),
    }
    Ok(Outcome::Success)
}

fn list(release: &Contents, output: &Output) -> Result<()> {
    let read = |name: &String| release.job(name).and_then(|job| Ok((release.fingerprint(&job)?, job)));
    let jobs: Vec<(String, Job)> = Faults::gather(release.job_names()?.par_iter().map(read).collect::<Vec<_>>())?;
    let packages = |job: &Job| job.spec.packages.iter().map(|package| package.name.clone()).collect::<Vec<_>>();
    let as_json = |(fingerprint, job): &(String, Job)| {
        json!({
            "name": job.spec.name,
            "fingerprint": fingerprint,
            "description": job.spec.description(),
            "packages": packages(job),
            "hooks": job.spec.hooks.iter().map(|hook| &hook.name).collect::<Vec<_>>(),
            "templates": job.spec.templates.len(),
            "properties": job.spec.properties.len(),
        })
    };
    let as_row =
        |(fingerprint, job): &(String, Job)| [job.spec.name.clone(), fingerprint.clone(), packages(job).join(", ")];
    output.result(
        || jobs.iter().map(as_json).collect(),
        || table(["Job", "Fingerprint", "Packages"], jobs.iter().map(as_row)),
    )
}
