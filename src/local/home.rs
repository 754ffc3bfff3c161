//! A deployment's folder, which only its user can enter: the record, generated variables, and the archives that its
//! instances are made from.

use std::collections::HashSet;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::digest;
use super::record::{Instance, Record};
use crate::fault::{Fault, OrCannot, Result};
use crate::files::{self, AtomicFile};
use crate::release::Reporter;

const RECORD: &str = "record.json";

pub struct Home {
    pub name: String,
    folder: PathBuf,
}

pub fn state_folder() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = chosen.or_else(|| Some(env::home_dir()?.join(".local/state"))).ok_or_else(|| {
        Fault::new("there is nowhere to keep what is running").help("set HOME or XDG_STATE_HOME to a folder")
    })?;
    Ok(folder.join("boshpack"))
}

/// Any text as part of the name of a folder, container or volume.
fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(40).collect()
}

fn read_record(folder: &Path) -> Result<Option<Record>> {
    let path = folder.join(RECORD);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.or_cannot("read", &path)?,
    };
    let damaged = |error: serde_json::Error| {
        Fault::io("read", &path, format!("it is damaged at column {}", error.column()))
            .help("delete it, and remove the deployment's containers with the engine")
    };
    Ok(serde_json::from_slice(&bytes).map_err(damaged)?)
}

/// Every deployment that is up or has disks, by name. One whose record is damaged says so only when it is named.
pub fn all_records() -> Result<Vec<Record>> {
    let folders = fs::read_dir(state_folder()?.join("local")).into_iter().flatten().flatten();
    let mut records: Vec<_> = folders.filter_map(|folder| read_record(&folder.path()).ok()?).collect();
    records.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(records)
}

impl Home {
    pub fn of(name: &str) -> Result<Self> {
        let folder = state_folder()?.join("local").join(format!("{}-{}", plain(name), &digest(name)[..8]));
        Ok(Self { name: name.to_owned(), folder })
    }

    /// The names of the deployments that are up.
    pub fn all_up() -> Result<Vec<String>> {
        Ok(all_records()?.into_iter().filter(|record| record.is_up).map(|record| record.name).collect())
    }

    /// The deployment with this name, or the only one.
    pub fn choose(name: Option<&str>) -> Result<Option<Self>> {
        if let Some(name) = name {
            let home = Self::of(name)?;
            return Ok(read_record(&home.folder)?.map(|_| home));
        }
        let mut records = all_records()?;
        if records.iter().any(|record| record.is_up) {
            records.retain(|record| record.is_up);
        }
        if records.len() > 1 {
            let names: Vec<_> = records.iter().map(|record| record.name.as_str()).collect();
            let fault = Fault::new(format!("there are several deployments here: {}", names.join(", ")));
            return Err(fault.help("choose one with -d NAME").into());
        }
        records.first().map(|record| Self::of(&record.name)).transpose()
    }

    pub fn record(&self) -> Result<Record> {
        Ok(read_record(&self.folder)?.unwrap_or_else(|| Record { name: self.name.clone(), ..Record::default() }))
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        let path = self.folder.join(RECORD);
        files::write(&path, &serde_json::to_vec(record).or_cannot("write", &path)?, 0o600)
    }

    /// Keeps other commands from changing the deployment until the result is dropped.
    pub fn lock(&self, report: &dyn Reporter) -> Result<File> {
        let create =
            || DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).or_cannot("create", &self.folder);
        create()?;
        // It is beside the folder, since `down` removes that.
        let lock = lock_file(&self.folder.with_added_extension("lock"), || {
            report.status(format!("Waiting for another command on deployment '{}'", self.name));
        })?;
        create().map(|()| lock)
    }

    /// Keeps other deployments from taking addresses until the result is dropped.
    pub fn lock_addresses(&self) -> Result<File> {
        lock_file(&self.folder.with_file_name("addresses.lock"), || {})
    }

    pub fn vars_store(&self) -> PathBuf {
        self.folder.join("variables.yml")
    }

    /// A name for something of the engine's, which no other deployment or user's has.
    pub fn engine_name(&self, what: &str, identity: &str) -> String {
        let unique = digest(format!("{} {identity}", self.folder.display()));
        format!("boshpack-{}-{}-{}", plain(&self.name), plain(what), &unique[..8])
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join("files").join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.file(name).exists()
    }

    /// Keeps bytes under their digest, and gives that.
    pub fn keep(&self, bytes: &[u8]) -> Result<String> {
        let name = digest(bytes);
        if !self.has(&name) {
            self.keep_as(&name, bytes)?;
        }
        Ok(name)
    }

    pub fn keep_as(&self, name: &str, mut content: impl Read) -> Result<()> {
        let path = self.file(name);
        let mut file = AtomicFile::create(&path, 0o600)?;
        io::copy(&mut content, file.file()).or_cannot("write", &path)?;
        file.finish()
    }

    /// With its size.
    pub fn open(&self, name: &str) -> Result<(File, u64)> {
        let path = self.file(name);
        let file = File::open(&path).or_cannot("read", &path)?;
        let size = file.metadata().or_cannot("read", &path)?.len();
        Ok((file, size))
    }

    /// Removes the archives that no instance needs. One that stays only takes room.
    pub fn tidy(&self, record: &Record) {
        let specs = record.instances.iter().filter(|_| record.is_up).flat_map(Instance::specs);
        let needed = specs.flat_map(|spec| {
            spec.jobs.values().flat_map(|job| [&job.files, &job.sources]).chain(spec.packages.values())
        });
        let needed: HashSet<_> = needed.map(|name| self.file(name)).collect();
        let files = fs::read_dir(self.folder.join("files")).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|path| !needed.contains(path)).for_each(|path| drop(fs::remove_file(path)));
    }

    pub fn remove(&self) -> Result<()> {
        fs::remove_dir_all(&self.folder).or_cannot("remove", &self.folder)
    }
}

fn lock_file(path: &Path, before_waiting: impl FnOnce()) -> Result<File> {
    let file = File::create(path).or_cannot("create", path)?;
    if file.try_lock().is_err() {
        before_waiting();
        file.lock().or_cannot("lock", path)?;
    }
    Ok(file)
}
