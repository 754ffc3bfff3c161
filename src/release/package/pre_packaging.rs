//! Runs a package's `pre_packaging` script in a copy of its files, and packs what the script leaves.

use std::cmp::Reverse;
use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use walkdir::WalkDir;

use super::{PRE_PACKAGING, saved_on_windows};
use crate::archive::Writer;
use crate::fault::{Fault, OrCannot, Position, Result};
use crate::files;
use crate::interrupt::RemovedOnInterrupt;
use crate::release::digest;
use crate::release::disk::DiskFile;
use crate::release::fingerprint::Member;
use crate::release::parcel::{Destination, Parcel};
use crate::release::report::Meter;
use crate::release::workspace::Workspace;

/// How much of the end of a script's output a message shows.
const SHOWN_BYTES: usize = 4 << 10;

/// Far more is masked than is shown, so that what is shown cannot start within a secret.
const MASKED_BYTES: u64 = 1 << 20;

/// Shorter values, such as `true` and `root`, turn up in any output.
const SHORTEST_MASKED: usize = 6;

/// Gives the members of the package as they were before the script ran: those make its fingerprint.
pub(in crate::release) fn pre_package(
    workspace: &Workspace,
    parcel: &Parcel,
    script: &Path,
    meter: &Meter,
    writer: &mut Writer<impl Write + Send + 'static>,
) -> Result<Vec<Member>> {
    // A carriage return further down may be meant, as in a here-document.
    let is_throughout = |fault: &Fault| fault.position.as_ref().is_some_and(|at| at.line == 1);
    if let Some(fault) = saved_on_windows(&Position::file(script), &files::read(script)?).filter(is_throughout) {
        return Err(fault.into());
    }
    let parent = workspace.cache.staging_path();
    let mut staging = Staging::new(&parent).or_cannot("create a folder in", &parent)?;
    let members = parcel.put_files(workspace, meter, &mut staging)?;

    workspace.report.status(format!("Running {PRE_PACKAGING} of package '{}'", parcel.name));
    let (status, output) = run(script, &staging.folder, workspace.dir).or_cannot("run bash on", script)?;
    if !status.success() {
        let fault = Fault::new(format!("{PRE_PACKAGING} of package '{}' failed ({status})", parcel.name));
        return Err(fault.in_file(script).note(format!("its output ends:\n{output}")).into());
    }
    workspace.report.detail(output);

    for entry in WalkDir::new(&staging.folder).min_depth(1).sort_by_file_name() {
        let entry = entry.or_cannot("read", &staging.folder)?;
        let path = entry.path().strip_prefix(&staging.folder).unwrap_or(entry.path());
        let mut pack = || match entry.file_type() {
            _ if path == Path::new(PRE_PACKAGING) => Ok(()),
            kind if kind.is_dir() => writer.folder(path),
            kind if kind.is_symlink() => writer.link(path, &fs::read_link(entry.path())?),
            _ => DiskFile::at(entry.path())
                .and_then(|file| writer.file(path, file.executable, file.stamp.size, file.open()?)),
        };
        pack().map_err(|error| {
            Fault::new(format!("cannot pack '{}' into package {}: {error}", path.display(), parcel.name))
        })?;
    }
    Ok(members)
}

/// Runs the script as bosh does, and gives the end of its output.
fn run(script: &Path, folder: &Path, release_dir: &Path) -> io::Result<(ExitStatus, String)> {
    // This shell's input ends when we do, however that comes about, and it then takes the script's processes along.
    let mut watchdog = Command::new("bash");
    watchdog.args(["-c", "read -r _; kill -KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut watchdog = watchdog.process_group(0).spawn()?;

    let mut output = tempfile::tempfile_in(folder.parent().unwrap_or(folder))?;
    let mut bash = Command::new("bash");
    bash.arg("-x").arg(path::absolute(script)?).current_dir(folder).process_group(watchdog.id() as i32);
    bash.env("BUILD_DIR", folder).env("RELEASE_DIR", path::absolute(release_dir)?);
    let status = bash.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).status();
    // Waiting closes its input, which also ends whatever the script left running.
    watchdog.wait()?;

    let mut tail = Vec::new();
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(MASKED_BYTES)))?;
    output.read_to_end(&mut tail)?;
    let tail = naming_variables(&String::from_utf8_lossy(&tail));
    Ok((status?, tail[tail.ceil_char_boundary(tail.len().saturating_sub(SHOWN_BYTES))..].to_owned()))
}

/// `bash -x` prints each command with its variables filled in, and those of a build machine are often credentials.
fn naming_variables(output: &str) -> String {
    let variables: Vec<_> = env::vars_os().collect();
    let texts = variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
    let is_path = |value: &str| value.starts_with('/') && env::split_paths(value).any(|path| path.exists());
    // The trace breaks a value at each line and each quote.
    let pieces = texts
        .filter(|(_, value)| !is_path(value))
        .flat_map(|(name, value)| value.split(['\n', '\'']).map(move |piece| (piece, name)));
    let mut pieces: Vec<_> = pieces.filter(|(piece, _)| piece.len() >= SHORTEST_MASKED).collect();
    pieces.sort_by_key(|(piece, _)| Reverse(piece.len()));
    pieces.into_iter().fold(output.to_owned(), |text, (piece, name)| text.replace(piece, &format!("${name}")))
}

/// A folder that is locked while in use, so that one left by a killed build can be told from a live one.
struct Staging {
    folder: PathBuf,
    _lock: File,
    _interrupt: RemovedOnInterrupt,
}

impl Staging {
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

impl Destination for Staging {
    fn file(&mut self, path: &Path, executable: bool, size: u64, content: &mut dyn Read) -> io::Result<()> {
        let mut file = File::create_new(self.make_room_for(path)?)?;
        digest::copy(content, size, &mut file)?;
        file.set_permissions(Permissions::from_mode(if executable { 0o755 } else { 0o644 }))
    }

    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        symlink(target, self.make_room_for(path)?)
    }
}

impl Drop for Staging {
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
