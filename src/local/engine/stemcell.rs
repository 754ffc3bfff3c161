//! What a container's root is made from: an image, a warden stemcell's tarball, or this machine.

use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Engine, find_program};
use crate::archive::{self, Budget};
use crate::fault::{Fault, OrCannot, Result};
use crate::files;
use crate::local::{digest, patiently};
use crate::release::Reporter;
use crate::yaml::{self, Node};

pub const HOST: &str = "host";

const MANIFEST: &str = "stemcell.MF";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stemcell {
    /// With a digest of the system's name and version.
    Host(String),
    /// With its id.
    Image(String),
}

/// The image that Cloud Foundry publishes for a stemcell's OS or name.
pub fn published_image(label: &str, version: &str) -> String {
    let os = label.find("ubuntu-").map_or(label, |start| label[start..].trim_end_matches("-go_agent"));
    let tag = if version.ends_with("latest") { "latest" } else { version };
    format!("ghcr.io/cloudfoundry/{os}-stemcell:{tag}")
}

/// `OS/VERSION` of a stemcell's tarball.
pub fn label_of_tarball(path: &Path) -> Result<String> {
    let (manifest, what) = (read_manifest(path)?, "the stemcell's manifest");
    Ok(format!("{}/{}", manifest.text_at("operating_system", what)?, manifest.text_at("version", what)?))
}

fn read_manifest(path: &Path) -> Result<Node> {
    let at = crate::fault::Position::file(path.join(MANIFEST));
    read_member(path, MANIFEST, |entry| yaml::parse(&files::read_limited(entry, path)?, &at))
}

fn read_member<T>(path: &Path, name: &str, mut read: impl FnMut(archive::Entry) -> Result<T>) -> Result<T> {
    let file = File::open(path).or_cannot("read", path)?;
    let (budget, mut found) = (Budget::for_size(file.metadata().or_cannot("read", path)?.len()), None);
    archive::read(file, &path.display().to_string(), &budget, |entry| {
        if entry.path != Path::new(name) {
            return Ok(ControlFlow::Continue(()));
        }
        found = Some(read(entry)?);
        Ok(ControlFlow::Break(()))
    })?;
    Ok(found.ok_or_else(|| Fault::new(format!("{} is not a stemcell: it has no {name}", path.display())))?)
}

impl Engine {
    /// Finds, pulls or imports what the user calls `name`.
    pub fn stemcell(&self, name: &str, report: &dyn Reporter) -> Result<Stemcell> {
        if name == HOST {
            if !self.is_podman || !cfg!(target_os = "linux") {
                let fault = Fault::new("the stemcell 'host' needs podman on Linux");
                return Err(fault.help("install podman, or give an image or a warden stemcell's tarball").into());
            }
            return Ok(Stemcell::Host(digest(fs::read("/etc/os-release").unwrap_or_default())));
        }
        if name.starts_with(['/', '.']) || name.ends_with(".tgz") || Path::new(name).is_file() {
            return self.import(Path::new(name), report);
        }
        self.image(name).or_else(|_| {
            report.status(format!("Pulling {name}"));
            let mut pull = self.command(["pull", "--quiet", "--", name]);
            let pulled =
                patiently(report, &format!("pulling {name}"), || self.finish(&format!("pull {name}"), &mut pull));
            let help = "--stemcell takes an image, a warden stemcell's tarball, or 'host', which needs no download";
            pulled.map_err(|faults| faults.map(|fault| if self.is_podman { fault.help(help) } else { fault }))?;
            self.image(name)
        })
    }

    fn image(&self, name: &str) -> Result<Stemcell> {
        self.run("find an image", ["image", "inspect", "--format", "{{.Id}}", "--", name]).map(Stemcell::Image)
    }

    fn import(&self, path: &Path, report: &dyn Reporter) -> Result<Stemcell> {
        // The manifest may come after the image, and finding it then takes seconds.
        let found = fs::metadata(path).or_cannot("read", path)?;
        let stamp = (fs::canonicalize(path).ok(), found.len(), found.modified().ok());
        let tag = format!("localhost/boshpack-stemcell:{}", &digest(format!("{stamp:?}"))[..24]);
        if let Ok(stemcell) = self.image(&tag) {
            return Ok(stemcell);
        }
        let manifest = read_manifest(path)?;
        let formats = manifest.list_at("stemcell_formats")?;
        if !formats.is_empty() && !formats.iter().any(|format| format.text() == Some("warden-tar")) {
            let fault = Fault::new(format!("{} is a stemcell for VMs, not for containers", path.display()));
            return Err(fault.help("use the warden stemcell of that version").into());
        }
        report.status(format!("Importing {}", path.display()));
        let image = tempfile::tempfile().or_cannot("unpack", path)?;
        patiently(report, "importing the stemcell", || {
            read_member(path, "image", |mut entry| io::copy(&mut entry, &mut &image).or_cannot("unpack", path))?;
            io::Seek::rewind(&mut &image).or_cannot("unpack", path)?;
            self.finish("import the stemcell", self.command(["import", "-", &tag]).stdin(Stdio::from(image)))
        })?;
        self.image(&tag)
    }
}

impl Stemcell {
    /// The last arguments of the engine's `run`, before the program.
    pub fn arguments(&self) -> Result<Vec<String>> {
        let Self::Image(id) = self else { return host_arguments() };
        Ok(vec!["--user=0:0".to_owned(), "--entrypoint=".to_owned(), id.clone()])
    }

    /// Refuses a stemcell that is known to be unable to run jobs.
    pub fn check_has_monit(&self) -> Result<()> {
        if matches!(self, Self::Host(_)) && find_program("monit").is_none() {
            let fault = Fault::new("the stemcell 'host' uses this machine's monit, and there is none on PATH");
            return Err(fault.help("install monit, as with `apt install monit`").into());
        }
        Ok(())
    }
}

fn host_arguments() -> Result<Vec<String>> {
    let monit = find_program("monit").and_then(|path| fs::canonicalize(path).ok());
    let mut arguments = Vec::from_iter(monit.map(|path| format!("--volume={}:/.boshpack/monit:ro", path.display())));
    // Labelling the machine's own files for a container would change them.
    arguments.push("--security-opt=label=disable".to_owned());
    if rustix::process::geteuid().is_root() {
        arguments.extend(["--tmpfs=/run:notmpcopyup,exec,mode=755", "--rootfs", "/:O"].map(str::to_owned));
        return Ok(arguments);
    }
    let shared = SHARED.iter().filter(|folder| Path::new(folder).symlink_metadata().is_ok_and(|found| found.is_dir()));
    arguments.extend(shared.map(|folder| format!("--volume={folder}:{folder}:ro")));
    arguments.extend(["--rootfs".to_owned(), format!("{}:O", unprivileged_root()?.display())]);
    Ok(arguments)
}

/// What a container of a user without root sees of the machine, besides a copy of `/etc`.
const SHARED: [&str; 7] = ["/usr", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/// A user cannot lay an overlay over `/`, nor change a copy of root's files. So this root is the user's own.
fn unprivileged_root() -> Result<PathBuf> {
    let changed = ["/etc", "/etc/ld.so.cache"].map(|path| fs::metadata(path).and_then(|found| found.modified()).ok());
    let roots = crate::local::home::state_folder()?.join("roots");
    let root = roots.join(&digest(format!("{changed:?}"))[..16]);
    if !root.exists() {
        fs::create_dir_all(&roots).or_cannot("create", &roots)?;
        let new = tempfile::tempdir_in(&roots).or_cannot("write", &roots)?;
        fill_root(new.path()).or_cannot("write", new.path())?;
        // Another command may have made it meanwhile.
        fs::rename(new.path(), &root)
            .or_else(|error| if root.exists() { Ok(()) } else { Err(error) })
            .or_cannot("create", &root)?;
    }
    Ok(root)
}

fn fill_root(root: &Path) -> io::Result<()> {
    let make = |folder: &Path, mode| {
        fs::create_dir_all(root.join(folder))?;
        fs::set_permissions(root.join(folder), fs::Permissions::from_mode(mode))
    };
    for folder in ["", "home", "root", "run", "mnt", "var", "var/lib", "var/log"] {
        make(Path::new(folder), 0o755)?;
    }
    ["tmp", "var/tmp"].into_iter().try_for_each(|folder| make(Path::new(folder), 0o1777))?;
    symlink("/run", root.join("var/run"))?;
    let links = SHARED.iter().map(PathBuf::from).filter(|path| path.is_symlink());
    for path in links.chain(WalkDir::new("/etc").into_iter().flatten().map(walkdir::DirEntry::into_path)) {
        let relative = path.strip_prefix("/").unwrap_or(&path);
        if let Ok(target) = fs::read_link(&path) {
            symlink(target, root.join(relative))?;
        } else if path.is_dir() {
            make(relative, 0o755)?;
        } else if path.is_file() && File::open(&path).is_ok() {
            fs::copy(&path, root.join(relative))?;
        }
    }
    Ok(())
}
