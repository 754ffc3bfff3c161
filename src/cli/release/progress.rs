//! Shows the work of the release, blob and package commands: bars on a terminal, and plain lines elsewhere.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::Output;
use crate::fault::Fault;
use crate::release::{Invocation, Meter, Reporter};

/// A smaller task is over before a bar could be read.
const LEAST_BYTES_SHOWN: u64 = 1 << 20;

#[derive(clap::Args)]
pub(in crate::cli) struct FolderArg {
    /// The release folder
    #[arg(long, default_value = ".", value_name = "DIR")]
    pub dir: PathBuf,
}

pub(in crate::cli) struct ProgressBars<'a> {
    output: &'a Output,
    bars: Option<MultiProgress>,
    /// Work that starts again, after finding the cache damaged, would repeat its warnings.
    warned: Mutex<HashSet<Fault>>,
}

impl<'a> ProgressBars<'a> {
    pub fn new(output: &'a Output) -> Self {
        Self { output, bars: output.shows_progress().then(MultiProgress::new), warned: Mutex::default() }
    }

    pub fn invocation(&'a self, dir: &'a Path, offline: bool) -> Invocation<'a> {
        Invocation { dir, offline, report: self }
    }

    fn between_bars(&self, print: impl FnOnce()) {
        match &self.bars {
            Some(bars) => bars.suspend(print),
            None => print(),
        }
    }
}

impl Reporter for ProgressBars<'_> {
    fn warn(&self, warning: Fault) {
        if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
            self.between_bars(|| self.output.faults(&[warning]));
        }
    }

    fn status(&self, line: String) {
        self.between_bars(|| self.output.status(line));
    }

    fn detail(&self, line: String) {
        self.between_bars(|| self.output.detail(line));
    }

    fn start(&self, task: String, bytes: Option<u64>) -> Meter {
        let Some(bars) = self.bars.as_ref().filter(|_| bytes.is_none_or(|bytes| bytes >= LEAST_BYTES_SHOWN)) else {
            return Box::new(|_| {});
        };
        let (bar, layout) = match bytes {
            Some(bytes) => (ProgressBar::new(bytes), "{msg:44!} [{bar:20}] {bytes}/{total_bytes}"),
            None => (ProgressBar::no_length(), "{msg:44!} {bytes}"),
        };
        let style = ProgressStyle::with_template(layout).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style.progress_chars("=> ")).with_message(task).with_finish(ProgressFinish::AndClear);
        let bar = bars.add(bar);
        Box::new(move |count| bar.inc(count))
    }
}
