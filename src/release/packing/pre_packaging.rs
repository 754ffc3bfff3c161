//! Runs a package's `pre_packaging` script in a copy of its files, and packs what the script leaves.

use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use walkdir::WalkDir;

use super::planned::{Destination, PlannedArtifact};
use super::script_output::ScriptOutput;
use crate::archive::TarWriter;
use crate::fault::{Fault, OrCannot, Position, Result};
use crate::files;
use crate::interrupt::RemovedOnInterrupt;
use crate::release::model::{FingerprintedFile, PRE_PACKAGING, digest, saved_on_windows};
use crate::release::report::Meter;
use crate::release::storage::{DiskFile, Workspace};

/// What bash runs ahead of the script, from its standard input. A trace shows each command with its variables filled
/// in and quoted anew, so even the script's own `set -x` goes nowhere. A command that fails is named as it is written.
const PRELUDE: &str = r#"exec 0</dev/null 98>&2 99>/dev/null
export BASH_XTRACEFD=99
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&98' ERR
BASH_ENV=$BOSHPACK_BASH_ENV
unset BOSHPACK_BASH_ENV
if [ -r "$BASH_ENV" ]; then . "$BASH_ENV"; else unset BASH_ENV; fi
"#;

/// Gives the members of the package as they were before the script ran: those make its fingerprint.
pub fn pre_package(
    workspace: &Workspace,
    planned: &PlannedArtifact,
    script: &Path,
    meter: &Meter,
    writer: &mut TarWriter<impl Write + Send + 'static>,
) -> Result<Vec<FingerprintedFile>> {
    // A carriage return further down may be meant, as in a here-document.
    let is_throughout = |fault: &Fault| fault.position.as_ref().is_some_and(|at| at.line == 1);
    if let Some(fault) = saved_on_windows(&Position::file(script), &files::read(script)?).filter(is_throughout) {
        return Err(fault.into());
    }
    let parent = workspace.cache.staging_path();
    let mut build_dir = BuildDir::new(&parent).or_cannot("create a folder in", &parent)?;
    let members = planned.put_files(workspace, meter, &mut build_dir)?;

    workspace.report.status(format!("Running {PRE_PACKAGING} of package '{}'", planned.name));
    let (status, output) = run(script, &build_dir.folder, workspace.dir).or_cannot("run bash on", script)?;
    if !status.success() {
        let what = format!("{PRE_PACKAGING} of package '{}'", planned.name);
        let fault = if is_full(&build_dir.folder) {
            Fault::new(format!("{what} failed, and the disk that holds {} is full", parent.display()))
                .help("make room there, or move the cache with XDG_CACHE_HOME")
        } else {
            Fault::new(format!("{what} failed ({status})")).in_file(script)
        };
        return Err(fault.note(format!("its output ends:\n{output}")).into());
    }
    workspace.report.detail(output);

    for entry in WalkDir::new(&build_dir.folder).min_depth(1).sort_by_file_name() {
        let entry = entry.or_cannot("read", &build_dir.folder)?;
        let path = entry.path().strip_prefix(&build_dir.folder).unwrap_or(entry.path());
        let mut pack = || match entry.file_type() {
            _ if path == Path::new(PRE_PACKAGING) => Ok(()),
            kind if kind.is_dir() => writer.folder(path),
            kind if kind.is_symlink() => writer.link(path, &fs::read_link(entry.path())?),
            _ => DiskFile::at(entry.path())
                .and_then(|file| writer.file(path, file.executable, file.stamp.size, file.open()?)),
        };
        pack().map_err(|error| {
            Fault::new(format!("cannot pack '{}' into package {}: {error}", path.display(), planned.name))
        })?;
    }
    Ok(members)
}

fn is_full(folder: &Path) -> bool {
    // Some file systems do not count their files.
    rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_bavail == 0 || (disk.f_files > 0 && disk.f_favail == 0))
}

/// Runs the script as bosh does but for the trace, and gives the end of its output.
fn run(script: &Path, folder: &Path, release_dir: &Path) -> io::Result<(ExitStatus, String)> {
    // This shell's input ends when we do, however that comes about, and it then takes the script's processes along.
    let mut watchdog = Command::new("bash");
    watchdog.args(["-c", "read -r _; kill -KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut watchdog = watchdog.process_group(0).spawn()?;

    let (prelude, mut prelude_writer) = io::pipe()?;
    prelude_writer.write_all(PRELUDE.as_bytes())?;
    drop(prelude_writer);
    let (reader, writer) = io::pipe()?;
    let output = ScriptOutput::collect(reader)?;

    let mut bash = Command::new("bash");
    bash.arg(path::absolute(script)?).current_dir(folder).process_group(watchdog.id() as i32);
    bash.env("BUILD_DIR", folder).env("RELEASE_DIR", path::absolute(release_dir)?);
    bash.env("BASH_ENV", "/dev/stdin").env("BOSHPACK_BASH_ENV", env::var_os("BASH_ENV").unwrap_or_default());
    let status = bash.stdin(prelude).stdout(writer.try_clone()?).stderr(writer).status();
    // The command holds our end of the pipe.
    drop(bash);
    // Waiting closes its input, which also ends whatever the script left running.
    watchdog.wait()?;
    Ok((status?, output.into_shown()))
}

/// A folder that is locked while in use, so that one left by a killed build can be told from a live one.
struct BuildDir {
    folder: PathBuf,
    _lock: File,
    _interrupt: RemovedOnInterrupt,
}

impl BuildDir {
    fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let sweeping = File::open(parent)?;
        if sweeping.lock().is_ok() {
            let abandoned = |folder: &PathBuf| File::open(folder).is_ok_and(|folder| folder.try_lock().is_ok());
            fs::read_dir(parent)?.flatten().map(|entry| entry.path()).filter(abandoned).for_each(|old| remove(&old));
        }
        let folder = tempfile::Builder::new().prefix("package-").tempdir_in(parent)?.keep();
        let _lock = File::open(&folder)?;
        // Where there are no locks, nothing is swept either.
        let _ = _lock.lock();
        Ok(Self { _interrupt: RemovedOnInterrupt::new(&folder), folder, _lock })
    }

    fn make_room_for(&self, path: &Path) -> io::Result<PathBuf> {
        let location = self.folder.join(path);
        fs::create_dir_all(location.parent().unwrap_or(&self.folder))?;
        Ok(location)
    }
}

impl Destination for BuildDir {
    fn file(&mut self, path: &Path, executable: bool, size: u64, content: &mut dyn Read) -> io::Result<()> {
        let mut file = File::create_new(self.make_room_for(path)?)?;
        digest::copy(content, size, &mut file)?;
        file.set_permissions(Permissions::from_mode(if executable { 0o755 } else { 0o644 }))
    }

    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        symlink(target, self.make_room_for(path)?)
    }
}

impl Drop for BuildDir {
    fn drop(&mut self) {
        remove(&self.folder);
    }
}

/// Tools such as `go mod` leave folders that nobody may write to. What still cannot go is swept by a later build.
fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        for entry in WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
        }
        let _ = fs::remove_dir_all(folder);
    }
}
