//! The release, blob and package commands beside the bosh CLI that `BOSH_CLI` names.
//!
//! The sections are `build`, `blobs`, `small` and `eject`, and on request `scale`, which needs 40 GB of disk:
//! `cargo bench --bench release -- scale`. The section `real` builds each checkout that `REAL_RELEASES` lists, with colons
//! between.

#[path = "release/floor.rs"]
mod floor;
#[path = "release/inputs.rs"]
mod inputs;
mod support;

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use support::{BOSHPACK, Table, Timing, in_turns, median, megabytes, once, time_of, wanted, write};

/// bosh takes up to half a minute over a cold build, and varies little.
const OUR_RUNS: usize = 5;
const BOSH_RUNS: usize = 1;
const QUICK_BOSH_RUNS: usize = 3;
const REAL_RUNS: usize = 11;

/// One tool, with a release folder and a home of its own.
struct Tool {
    program: PathBuf,
    is_bosh: bool,
    root: tempfile::TempDir,
}

impl Tool {
    fn new(program: PathBuf, is_bosh: bool, fill: &dyn Fn(&Path)) -> Self {
        let tool = Self { program, is_bosh, root: support::scratch() };
        inputs::skeleton(&tool.release());
        fill(&tool.release());
        // A large commit would start git repacking in the background, on the cores being measured.
        let git = "git init -q && git config gc.auto 0 && git config maintenance.auto false && git add -A \
                   && git -c user.name=bench -c user.email=bench@example.com commit -qm all";
        once(support::command("sh", &tool.release(), &tool.path("home")).args(["-c", git]));
        // git reads again any file that is as new as its index, until a later command rewrites that.
        std::thread::sleep(Duration::from_millis(1100));
        once(support::command("git", &tool.release(), &tool.path("home")).arg("status"));
        tool
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn release(&self) -> PathBuf {
        self.path("release")
    }

    /// Waits for the disk first, so that no run pays for the one before.
    fn command(&self, ours: &str, bosh: &str) -> Command {
        rustix::fs::sync();
        let mut command = support::command(&self.program, &self.release(), &self.path("home"));
        command.args(if self.is_bosh { bosh } else { ours }.split(' '));
        command
    }

    fn remove(&self, names: &[&str]) {
        for path in names.iter().map(|name| self.path(name)).filter(|path| path.exists()) {
            fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).expect("a removable file");
        }
    }

    fn build(&self) -> Command {
        self.command("release build --tarball ../out.tgz", "create-release --force --tarball ../out.tgz")
    }

    fn runs(&self, of_bosh: usize) -> usize {
        if self.is_bosh { of_bosh } else { OUR_RUNS }
    }

    fn cold(&self, runs: usize) -> Timing {
        median(runs, || {
            self.remove(&["home", "out.tgz", "release/.boshpack", "release/.dev_builds", "release/dev_releases"]);
            self.build()
        })
    }

    fn after_job_edit(&self, runs: usize) -> Timing {
        let mut edits = 0;
        median(runs, || {
            edits += 1;
            write(self.release().join("jobs/job-0/templates/config.erb"), format!("edit: {edits}\n"));
            self.build()
        })
    }

    fn finalize(&self, runs: usize) -> Timing {
        median(runs, || {
            self.remove(&["home", "store", "release/.final_builds", "release/releases"]);
            self.command("release finalize --force ../out.tgz", "finalize-release --force ../out.tgz")
        })
    }
}

/// boshpack, and bosh if there is one, each on its own copy of an input.
struct Both(Tool, Option<Tool>);

impl Both {
    fn on(fill: &dyn Fn(&Path)) -> Self {
        Self(Tool::new(BOSHPACK.into(), false, fill), support::bosh_cli().map(|bosh| Tool::new(bosh, true, fill)))
    }

    fn row(&self, table: &Table<5>, name: &str, measure: impl Fn(&Tool) -> Timing) {
        let (ours, bosh) = (measure(&self.0), self.1.as_ref().map(&measure));
        let [time, gain] = bosh.map_or(["-".into(), "-".into()], |bosh| [bosh.time(), ours.against(&bosh)]);
        table.row([name.into(), time, ours.time(), gain, ours.memory()]);
    }

    fn rebuild(&self, table: &Table<5>) {
        self.row(table, "rebuild", |tool| median(if tool.is_bosh { QUICK_BOSH_RUNS } else { 21 }, || tool.build()));
        let git = || {
            let mut git = support::command("git", &self.0.release(), &self.0.path("home"));
            git.args(["status", "--porcelain", "--untracked-files=all"]);
            git
        };
        let floor = || Some(floor::rebuild(&self.0.release(), git()));
        if let [Some(ours), Some(floor)] = in_turns(41, [&|| time_of(self.0.build()), &floor]) {
            let beside = format!("ours takes {}", floor.against(&ours));
            floor_row(table, "floor: `git status` and a look at each file", floor, &beside);
        }
    }

    fn alone(&self, table: &Table<5>, name: &str, line: &str) {
        let ours = median(OUR_RUNS, || self.0.command(line, ""));
        table.row([name.into(), "-".into(), ours.time(), "-".into(), ours.memory()]);
    }
}

fn table(title: &str) -> Table<5> {
    Table::start(title, ["Task", "bosh", "boshpack", "Faster by", "Peak memory"])
}

fn floor_row(table: &Table<5>, name: &str, floor: Timing, beside: &str) {
    table.row([name, "-", &floor.time(), beside, "-"].map(str::to_owned));
}

fn build(title: &str, fill: &dyn Fn(&Path)) {
    let both = Both::on(fill);
    let table = table(title);
    both.row(&table, "cold build", |tool| tool.cold(tool.runs(BOSH_RUNS)));
    let floor = floor::cold_build(&both.0.release(), &both.0.path("floor"));
    floor_row(&table, "floor: read, hash, deflate, write", floor, "-");
    both.rebuild(&table);
    both.row(&table, "rebuild, tarball deleted", |tool| {
        median(tool.runs(BOSH_RUNS), || {
            tool.remove(&["out.tgz"]);
            tool.build()
        })
    });
    both.row(&table, "rebuild after a one-line job edit", |tool| tool.after_job_edit(tool.runs(BOSH_RUNS)));
    both.alone(&table, "diff of tarball and folder", "release diff ../out.tgz .");
    both.alone(&table, "verify", "release verify ../out.tgz");
    both.row(&table, "inspect", |tool| {
        median(tool.runs(BOSH_RUNS), || tool.command("release inspect ../out.tgz", "inspect-local-release ../out.tgz"))
    });
    both.row(&table, "finalize", |tool| tool.finalize(tool.runs(BOSH_RUNS)));

    let size = |tool: &Tool| fs::metadata(tool.path("out.tgz")).expect("a tarball").len();
    let beside = both.1.as_ref().map(|bosh| {
        let larger = 100.0 * (size(&both.0) as f64 / size(bosh) as f64 - 1.0);
        format!(", {larger:+.1}% beside bosh's {}", megabytes(size(bosh)))
    });
    println!("\nThe tarball is {}{}.", megabytes(size(&both.0)), beside.unwrap_or_default());
}

/// `rclone serve s3` on loopback.
struct S3Server {
    process: Child,
    port: u16,
    _data: tempfile::TempDir,
}

impl S3Server {
    fn start() -> Option<Self> {
        let data = support::scratch();
        fs::create_dir(data.path().join("blobs")).expect("a folder for the bucket");
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port");
        let mut rclone = support::command("rclone", data.path(), data.path());
        rclone.args(["serve", "s3", ".", "--auth-key=bench,secret", "--addr", &address.to_string()]);
        let server = Self { process: rclone.stderr(Stdio::null()).spawn().ok()?, port: address.port(), _data: data };
        let mut tries = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(50))).take(200);
        tries.any(|()| TcpStream::connect(address).is_ok()).then_some(server)
    }

    fn settings(&self) -> String {
        let place =
            format!("bucket_name: blobs, host: 127.0.0.1, port: {}, use_ssl: false, region: us-east-1", self.port);
        format!("blobstore: {{provider: s3, options: {{{place}, access_key_id: bench, secret_access_key: secret}}}}")
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).expect("a server that stops");
    }
}

fn blobs(server: Option<&S3Server>) {
    let both = Both::on(&|release| {
        inputs::blobs(release, 20, 20_000_000);
        server.inspect(|server| write(release.join("config/final.yml"), server.settings()));
    });
    let store = if server.is_some() { "an S3 server on the same cores" } else { "a local blobstore" };
    let table = table(&format!("20 blobs, 400 MB, in {store}"));
    let sync = |tool: &Tool| tool.command("blob sync", "sync-blobs");
    let upload = |tool: &Tool| tool.command("blob upload", "upload-blobs");
    let records = fs::read(both.0.path("release/config/blobs.yml")).expect("the blobs' records");
    both.row(&table, "blob upload", |tool| {
        median(tool.runs(QUICK_BOSH_RUNS), || {
            tool.remove(&["store"]);
            write(tool.path("release/config/blobs.yml"), &records);
            upload(tool)
        })
    });
    both.row(&table, "blob sync", |tool| {
        median(tool.runs(QUICK_BOSH_RUNS), || {
            tool.remove(&["home", "release/blobs"]);
            sync(tool)
        })
    });
    if server.is_some() {
        return;
    }
    let floor = floor::verified_copy(&both.0.path("store"), &both.0.path("floor"));
    floor_row(&table, "floor of sync: read, hash, write", floor, "-");
    both.row(&table, "blob sync, all present", |tool| median(tool.runs(QUICK_BOSH_RUNS), || sync(tool)));
    both.row(&table, "blob add, 20 MB", |tool| {
        median(OUR_RUNS, || tool.command("blob add blobs/data/0.tgz copy.tgz", "add-blob blobs/data/0.tgz copy.tgz"))
    });
    both.row(&table, "blob remove", |tool| {
        median(OUR_RUNS, || {
            once(&mut tool.command("blob add blobs/data/0.tgz copy.tgz", "add-blob blobs/data/0.tgz copy.tgz"));
            tool.command("blob remove copy.tgz", "remove-blob copy.tgz")
        })
    });
    both.row(&table, "blob list", |tool| median(OUR_RUNS, || tool.command("blob list", "blobs")));
}

fn small() {
    let both = Both::on(&|release| {
        inputs::jobs(release, 20);
        inputs::sources(release, 100, 1_000_000);
    });
    let table = table("A small release: 20 jobs and 100 source files");
    both.row(&table, "cold build", |tool| tool.cold(OUR_RUNS));
    both.row(&table, "rebuild", |tool| median(OUR_RUNS, || tool.build()));
    both.row(&table, "finalize", |tool| tool.finalize(OUR_RUNS));
    both.row(&table, "final build", |tool| {
        median(OUR_RUNS, || {
            tool.remove(&[
                "home",
                "store",
                "release/.final_builds",
                "release/releases",
                "release/.dev_builds",
                "release/dev_releases",
            ]);
            tool.command(
                "release build --final --force --name bench --tarball ../final.tgz",
                "create-release --final --force --name bench --tarball ../final.tgz",
            )
        })
    });
    both.row(&table, "build from a manifest", |tool| {
        median(OUR_RUNS, || {
            tool.remove(&["final.tgz"]);
            let arguments = "releases/bench/bench-1.yml --tarball ../final.tgz";
            tool.command(&format!("release build {arguments}"), &format!("create-release {arguments}"))
        })
    });
    both.row(&table, "package vendor", |tool| {
        median(OUR_RUNS, || {
            tool.remove(&["user"]);
            inputs::skeleton(&tool.path("user"));
            tool.command("package vendor sources . --dir ../user", "vendor-package sources . --dir ../user")
        })
    });
    for (kind, made) in [("job", &["release/jobs/new", "release/spec"][..]), ("package", &["release/packages/new"])] {
        both.row(&table, &format!("{kind} new"), |tool| {
            median(OUR_RUNS, || {
                tool.remove(made);
                tool.command(&format!("{kind} new new"), &format!("generate-{kind} new"))
            })
        });
    }
    both.row(&table, "release init", |tool| {
        median(OUR_RUNS, || {
            tool.remove(&["new"]);
            tool.command("release init --dir ../new", "init-release --dir ../new")
        })
    });
}

fn real(checkout: &Path) {
    let both = Both::on(&|release| inputs::real(release, checkout));
    let table = table(&checkout.file_name().unwrap_or_default().to_string_lossy());
    both.row(&table, "cold build", |tool| tool.cold(REAL_RUNS));
    both.rebuild(&table);
    both.row(&table, "rebuild after a one-line job edit", |tool| tool.after_job_edit(REAL_RUNS));
}

fn eject() {
    let table = Table::start("Ejecting", ["Input", "First", "Floor: `cp -R` of the result", "Again", "Peak memory"]);
    let row = |name: &str, fill: &dyn Fn(&Path)| {
        let tool = Tool::new(BOSHPACK.into(), false, fill);
        let eject = || tool.command("release eject --out ../plain", "");
        let first = median(OUR_RUNS, || {
            tool.remove(&["home", "plain"]);
            eject()
        });
        let floor = median(OUR_RUNS, || {
            tool.remove(&["copy"]);
            rustix::fs::sync();
            let mut copy = support::command("cp", tool.root.path(), &tool.path("home"));
            copy.args(["-R", "plain", "copy"]);
            copy
        });
        table.row([name.into(), first.time(), floor.time(), median(OUR_RUNS, eject).time(), first.memory()]);
    };
    row("this repository", &|release| {
        let mut copy = support::command("cp", support::REPOSITORY.as_ref(), release);
        once(copy.args(["-R", "jobs", "packages", "config"]).arg(release));
    });
    row("1,000 jobs", &|release| inputs::jobs(release, 1000));
    row("12,000 source files, 143 MB", &|release| inputs::sources(release, 12_000, 143_000_000));
    row("four blobs, 400 MB", &|release| inputs::blobs(release, 4, 100_000_000));
}

/// Each input at its usual size and at ten times that.
fn scale() {
    let table = Table::start("Growth with size", ["Input", "Cold build", "Peak memory", "Rebuild", "After a job edit"]);
    let row = |name: String, fill: &dyn Fn(&Path)| {
        let tool = Tool::new(BOSHPACK.into(), false, fill);
        let (cold, again) = (tool.cold(3), median(3, || tool.build()));
        table.row([name, cold.time(), cold.memory(), again.time(), tool.after_job_edit(3).time()]);
    };
    for times in [1, 10] {
        row(format!("{} source files", 12_000 * times), &|to| inputs::sources(to, 12_000 * times, 143_000_000 * times));
    }
    for times in [1, 10] {
        row(format!("one blob of {} MB", 900 * times), &|to| inputs::blobs(to, 1, 900_000_000 * times));
    }
    for times in [1, 10] {
        row(format!("{} jobs", 100 * times), &|to| inputs::jobs(to, 100 * times));
    }
}

fn main() {
    if wanted("build-sources") {
        build("12,000 source files, 143 MB", &|release| inputs::sources(release, 12_000, 143_000_000));
    }
    if wanted("build-executables") {
        let programs = inputs::large_programs();
        let bytes = programs.iter().map(|path| path.metadata().expect("a program").len()).sum();
        build(&format!("Six executables, {}", megabytes(bytes)), &|release| inputs::executables(release, &programs));
    }
    if wanted("build-compressed") {
        build("Four compressed blobs, 400 MB", &|release| inputs::blobs(release, 4, 100_000_000));
    }
    if wanted("blobs") {
        blobs(None);
        match S3Server::start() {
            Some(server) => blobs(Some(&server)),
            None => println!("\nS3 was not measured: it needs rclone on PATH."),
        }
    }
    if wanted("small") {
        small();
    }
    if wanted("eject") {
        eject();
    }
    if let Some(checkouts) = std::env::var_os("REAL_RELEASES").filter(|_| wanted("real")) {
        std::env::split_paths(&checkouts).for_each(|checkout| real(&checkout));
    }
    if std::env::args().any(|word| word == "scale") {
        scale();
    }
}
