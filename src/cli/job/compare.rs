//! `job test --against`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::test::Arguments;
use crate::check::test::compare::{JobComparison, Verdict, compare};
use crate::cli::output::counted;
use crate::cli::release::progress::ProgressBars;
use crate::cli::{Outcome, Output};
use crate::fault::Result;
use crate::job::Renderer;
use crate::release::{Contents, Location};

pub(super) fn run(arguments: &Arguments, against: &Path, output: &Output) -> Result<Outcome> {
    let old = Contents::locate(ProgressBars::new(output).invocation(&location(against, &arguments.dir), false))?;
    let renderer = Renderer::new(arguments.as_director);
    let comparisons = compare(&arguments.dir, &old, &arguments.jobs, &renderer)?;
    for comparison in &comparisons {
        output.faults(&comparison.differences);
        output.faults(&comparison.gaps);
    }
    output.faults(&renderer.ruby.notices());

    let as_json = |comparison: &JobComparison| {
        let JobComparison { job, inputs, files, differences, gaps } = comparison;
        json!({
            "job": job, "verdict": word(comparison.verdict()), "inputs": inputs, "files": files,
            "differences": output.faults_json(differences), "gaps": output.faults_json(gaps),
        })
    };
    output.result(|| comparisons.iter().map(as_json).collect(), || comparisons.iter().map(summary).collect())?;
    let passes = |comparison: &JobComparison| match comparison.verdict() {
        Verdict::Same => true,
        Verdict::Unproven => arguments.allow_unproven,
        Verdict::Differs => false,
    };
    Ok(if comparisons.iter().all(passes) { Outcome::Success } else { Outcome::Findings })
}

/// What names neither a file nor `DIR@REVISION` is a revision of the release's own folder.
fn location(against: &Path, dir: &Path) -> PathBuf {
    let is_file_name =
        against.extension().is_some_and(|ending| ["tgz", "gz", "tar", "yml"].iter().any(|known| ending == *known));
    if is_file_name || Location::of(against).exists() {
        return against.to_owned();
    }
    let mut revision = dir.as_os_str().to_owned();
    revision.extend(["@".as_ref(), against.as_os_str()]);
    revision.into()
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Same => "same",
        Verdict::Differs => "differs",
        Verdict::Unproven => "unproven",
    }
}

fn summary(comparison: &JobComparison) -> String {
    let (JobComparison { job, inputs, files, .. }, verdict) = (comparison, comparison.verdict());
    let basis = match verdict {
        _ if *inputs > 0 => format!(": {} on {}", counted(files.len(), "file"), counted(*inputs, "input")),
        Verdict::Same => ": no template or default has changed".to_owned(),
        _ => String::new(),
    };
    format!("{:<10}{job}{basis}\n", word(verdict))
}
