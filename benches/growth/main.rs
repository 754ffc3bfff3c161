//! Runs each command at one and at ten times each dimension of its input. A cost that is in proportion gives at most
//! 10x, and one that is quadratic up to 100x.
//!
//! `cargo bench --bench growth -- WORD` runs the cases whose command or dimension holds that word.

#[path = "../support/mod.rs"]
mod support;

mod deployment;
mod job;
mod release;

use std::fs;
use std::path::Path;

use support::{BOSHPACK, Table, Timing};

const RUNS: usize = 3;

/// More than this is more than noise and a sort can explain.
const HIGHEST_RATIO: f64 = 20.0;

pub struct Case {
    /// boshpack's arguments, with spaces between.
    pub command: &'static str,
    /// What grows, in the plural.
    pub dimension: &'static str,
    /// How many of those the smaller input has.
    pub size: usize,
    pub exit_code: i32,
    /// Writes an input of the given size into an empty folder, in which the command then runs.
    pub input: fn(&Path, usize),
}

const fn case(command: &'static str, dimension: &'static str, size: usize, input: fn(&Path, usize)) -> Case {
    Case { command, dimension, size, exit_code: 0, input }
}

const fn failing(command: &'static str, dimension: &'static str, size: usize, input: fn(&Path, usize)) -> Case {
    Case { command, dimension, size, exit_code: 1, input }
}

impl Case {
    /// The median of some runs. Each has a new input and a new home, since commands change both.
    fn measure(&self, size: usize) -> Timing {
        let runs = (0..RUNS).map(|_| {
            let scratch = support::scratch();
            let (folder, home) = (scratch.path().join("work"), home_beside(&scratch.path().join("work")));
            fs::create_dir(&folder).and_then(|()| fs::create_dir(&home)).expect("a writable folder");
            (self.input)(&folder, size);
            let mut command = support::command(BOSHPACK, &folder, &home);
            support::once_exiting(command.args(self.command.split(' ')), self.exit_code)
        });
        support::middle(runs.collect())
    }
}

fn home_beside(folder: &Path) -> std::path::PathBuf {
    folder.with_file_name("home")
}

/// Runs a command that makes part of an input, such as a tarball to inspect.
pub fn prepare(folder: &Path, command: &str) {
    support::once(support::command(BOSHPACK, folder, &home_beside(folder)).args(command.split(' ')));
}

/// `line(0)`, `line(1)` and so on, each ended.
pub fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn main() {
    let headings = ["Command", "Dimension", "1x", "Time", "Time at 10x", "Ratio", "Memory at 10x"];
    let table = Table::start("Growth", headings);
    for case in [job::CASES, release::CASES, deployment::CASES].into_iter().flatten() {
        if !support::wanted(&format!("{} {}", case.command, case.dimension)) {
            continue;
        }
        let (small, large) = (case.measure(case.size), case.measure(10 * case.size));
        let ratio = large.wall.as_secs_f64() / small.wall.as_secs_f64();
        let ratio = if ratio > HIGHEST_RATIO { format!("**{ratio:.1}x**") } else { format!("{ratio:.1}x") };
        let (command, dimension) = (format!("`{}`", case.command), case.dimension.to_owned());
        table.row([command, dimension, case.size.to_string(), small.time(), large.time(), ratio, large.memory()]);
    }
}
