//! What the benchmarks share: timing whole processes, making inputs, and printing Markdown tables.
#![allow(dead_code, reason = "each benchmark uses only a part of this")]

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

pub const BOSHPACK: &str = env!("CARGO_BIN_EXE_boshpack");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The bosh CLI to compare with, if `BOSH_CLI` names one.
pub fn bosh_cli() -> Option<PathBuf> {
    env::var_os("BOSH_CLI").map(PathBuf::from)
}

/// Whether `cargo bench --bench NAME -- WORD...` asks for `section`. With no word, it asks for all.
pub fn wanted(section: &str) -> bool {
    let words: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| section.contains(word))
}

/// A folder on the build's own disk, since /tmp is often memory. It goes when dropped.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder")
}

/// A command that runs in `folder`, with `home` for its caches and none of the caller's settings or credentials.
pub fn command(program: impl AsRef<OsStr>, folder: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("HOME", home);
    command.envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "BOSHPACK_RUBY"));
    command
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().expect("a path with a folder")).expect("a writable folder");
    fs::write(path, content).expect("a writable file");
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub wall: Duration,
    /// The process's own peak resident memory, without its children's. It is sampled, so a run of a few
    /// milliseconds may show too little.
    pub peak_bytes: u64,
}

impl Timing {
    /// "840 ms" or "6.91 s".
    pub fn time(&self) -> String {
        match self.wall.as_secs_f64() {
            seconds if seconds >= 1.0 => format!("{seconds:.2} s"),
            seconds if seconds >= 0.02 => format!("{:.0} ms", seconds * 1e3),
            seconds => format!("{:.1} ms", seconds * 1e3),
        }
    }

    pub fn memory(&self) -> String {
        megabytes(self.peak_bytes)
    }

    /// How many times faster this is than `peer`: "8.2x".
    pub fn against(&self, peer: &Timing) -> String {
        format!("{:.1}x", peer.wall.as_secs_f64() / self.wall.as_secs_f64())
    }
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// Times one run, which must succeed. Its stdout is discarded.
pub fn once(command: &mut Command) -> Timing {
    once_exiting(command, 0)
}

pub fn once_exiting(command: &mut Command, exit_code: i32) -> Timing {
    timed(command, true, exit_code)
}

/// Watching memory takes a share of a core from the command.
fn timed(command: &mut Command, watches_memory: bool, exit_code: i32) -> Timing {
    let mut stderr = tempfile::tempfile().expect("a file for stderr");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr.try_clone().expect("a second handle"));
    let ended = AtomicBool::new(false);
    let start = Instant::now();
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let id = child.id();
    thread::scope(|scope| {
        let sampler = scope.spawn(|| {
            let mut peak = 0;
            while watches_memory && !ended.load(Ordering::Relaxed) {
                peak = peak_memory(id).unwrap_or(peak);
                thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(10)));
            }
            peak
        });
        let status = child.wait();
        let wall = start.elapsed();
        ended.store(true, Ordering::Relaxed);
        if !status.is_ok_and(|status| status.code() == Some(exit_code)) {
            let mut said = String::new();
            stderr.rewind().and_then(|()| stderr.read_to_string(&mut said)).expect("readable stderr");
            panic!("{command:?} did not exit with {exit_code}:\n{}", said.chars().take(4000).collect::<String>());
        }
        Timing { wall, peak_bytes: sampler.join().expect("a sampler that ends") }
    })
}

/// The median time of `runs` commands, and the memory of the first. `prepare` makes each, and is not timed.
pub fn median(runs: usize, mut prepare: impl FnMut() -> Command) -> Timing {
    middle((0..runs).map(|run| timed(&mut prepare(), run == 0, 0)).collect())
}

/// The median of each measurement that can be made. They take turns, so that a busy moment slows all alike.
pub fn in_turns<const N: usize>(runs: usize, measures: [&dyn Fn() -> Option<Timing>; N]) -> [Option<Timing>; N] {
    let rounds: Vec<_> = (0..runs).map(|_| measures.map(|measure| measure())).collect();
    std::array::from_fn(|place| rounds.iter().map(|round| round[place]).collect::<Option<_>>().map(middle))
}

/// One run's time alone, for [`in_turns`].
pub fn time_of(mut command: Command) -> Option<Timing> {
    Some(timed(&mut command, false, 0))
}

pub fn middle(mut timings: Vec<Timing>) -> Timing {
    timings.sort_by_key(|timing| timing.wall);
    let peak_bytes = timings.iter().map(|timing| timing.peak_bytes).max().expect("at least one run");
    Timing { wall: timings[timings.len() / 2].wall, peak_bytes }
}

fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// SplitMix64: the same seed gives the same inputs everywhere.
pub struct Random(pub u64);

impl Random {
    pub fn number(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.number() % limit as u64) as usize
    }

    /// Bytes that no compressor can shrink.
    pub fn bytes(&mut self, size: usize) -> Vec<u8> {
        std::iter::repeat_with(|| self.number().to_le_bytes()).flatten().take(size).collect()
    }
}

/// A Markdown table that prints each row as it comes, so that a long benchmark shows progress.
pub struct Table<const COLUMNS: usize>;

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn start(title: &str, headings: [&str; COLUMNS]) -> Self {
        println!("\n### {title}\n\n| {} |\n|{}", headings.join(" | "), "---|".repeat(COLUMNS));
        Self
    }

    pub fn row(&self, cells: [String; COLUMNS]) {
        println!("| {} |", cells.join(" | "));
    }
}
