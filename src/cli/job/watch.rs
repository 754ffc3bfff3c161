//! `job render --watch`. Looking at a few dozen files ten times a second costs nothing, and unlike file-system events
//! it sees an editor's save by rename, a linked template and a network mount alike.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::render::{self, Arguments};
use crate::cli::Output;
use crate::fault::{Fault, Result};
use crate::job;

const PAUSE: Duration = Duration::from_millis(100);

fn inputs(arguments: &Arguments) -> Vec<PathBuf> {
    let Arguments { source, variables, .. } = arguments;
    let partials = job::partial_names(&source.dir).unwrap_or_default().into_iter().map(|(_, path)| path);
    let sources: Vec<_> = source
        .from
        .clone()
        .map_or_else(|| partials.chain([source.dir.join("jobs").join(&arguments.job)]).collect(), |from| vec![from]);
    let documents = arguments.props.iter().chain(&arguments.links).chain(&arguments.instance).cloned();
    sources.into_iter().chain(documents).chain(variables.files()).collect()
}

/// Each file in `roots`, with its inode, its size and the time of its last change.
fn state(roots: Vec<PathBuf>) -> Vec<(PathBuf, [i128; 4])> {
    let entries =
        roots.into_iter().flat_map(|root| WalkDir::new(root).follow_links(true).sort_by_file_name()).flatten();
    let files =
        entries.filter_map(|entry| Some((entry.metadata().ok().filter(|found| found.is_file())?, entry.into_path())));
    files
        .map(|(found, path)| {
            (path, [found.ino().into(), found.len().into(), found.ctime().into(), found.ctime_nsec().into()])
        })
        .collect()
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<()> {
    if arguments.props.iter().any(|path| path == Path::new("-")) {
        return Err(Fault::new("standard input cannot be watched").help("put the properties in a file").into());
    }
    repeat(|| inputs(arguments), || render::run(arguments, output), output)
}

/// Does `work` now, and again whenever a file in `inputs` has been saved.
pub(in crate::cli) fn repeat(inputs: impl Fn() -> Vec<PathBuf>, work: impl Fn() -> Result<()>, output: &Output) -> ! {
    loop {
        let rendered = state(inputs());
        if let Err(faults) = work() {
            output.failure(&faults);
        }
        output.status("Watching for changes; Ctrl-C stops.");
        // Waiting for one quiet pause keeps a half-saved file from being rendered.
        let mut latest = rendered.clone();
        loop {
            std::thread::sleep(PAUSE);
            let previous = std::mem::replace(&mut latest, state(inputs()));
            if latest != rendered && latest == previous {
                break;
            }
        }
    }
}
