//! The vars store: the file that keeps generated values from one run to the next.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::emit;
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;
use crate::yaml::{self, Dialect, Node};

#[derive(Clone)]
pub(super) struct VarsStore {
    path: PathBuf,
    /// The file as it was read.
    source: Vec<u8>,
    /// A warning for each part of the file that is not among the values.
    dropped: Faults,
    pub values: IndexMap<String, Node>,
}

/// While this lives, no other run reads or adds to the store.
pub(super) struct StoreLock {
    /// Saving usually replaces the file, and a lock on the folder outlasts that.
    _folder: Option<File>,
    /// A file with several names, or mounted in several containers, has no one folder.
    _file: Option<File>,
}

impl VarsStore {
    /// A store that does not exist yet is empty.
    pub fn open(path: &Path, dropped: &mut Faults) -> Result<Self> {
        // bosh expands the `~` of `--vars-store=~/creds.yml`, which shells leave alone.
        let path = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) if !path.exists() => home.join(rest),
            _ => path.to_owned(),
        };
        let store = Self::read(&path, open_locked(&path, File::lock_shared)?.as_ref())?;
        dropped.extend(store.dropped.clone());
        Ok(store)
    }

    fn read(path: &Path, file: Option<&File>) -> Result<Self> {
        let source = file.map_or(Ok(Vec::new()), |file| files::read_limited(file, path))?;
        let mut dropped = Faults::new();
        let values = values_in(&yaml::parse_authored(&source, &Position::file(path), Dialect::Go, &mut dropped)?)?;
        Ok(Self { path: path.to_owned(), source, dropped, values })
    }

    /// Waits for any other run that is adding to the store, and reads what it added.
    pub fn lock(&mut self) -> Result<StoreLock> {
        let path = &self.path;
        if fs::metadata(path).is_ok_and(|found| found.file_type().is_fifo()) {
            let fault = Fault::io("write", path, "it is a pipe, so generated values would be lost");
            return Err(fault.help("keep the vars store in a file").into());
        }
        let target = std::path::absolute(files::destination(path)?).or_cannot("write", path)?;
        let folder = target.parent().unwrap_or(&target);
        fs::create_dir_all(folder).or_cannot("write", path)?;
        // A folder that cannot be listed may still hold a file that can be written.
        let folder = open_locked(folder, File::lock).unwrap_or_default();
        let file = open_locked(path, File::lock)?;
        *self = Self::read(path, file.as_ref())?;
        Ok(StoreLock { _folder: folder, _file: file })
    }

    /// Adds `generated` at the end of the file, whose text stays as it is. A file that cannot take that, such as one in
    /// UTF-16 or in braces, is written anew.
    pub fn add(&mut self, generated: IndexMap<String, Node>) -> Result<()> {
        let mut appended = self.source.clone();
        let line_ending = if appended.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        if !appended.is_empty() && !appended.ends_with(b"\n") {
            appended.push(b'\n');
        }
        appended.extend(as_yaml(&generated).replace('\n', line_ending).bytes());
        let mut values = self.values.clone();
        values.extend(generated);

        let read_back = yaml::parse(&appended, &Position::file(&self.path)).and_then(|document| values_in(&document));
        self.source = if read_back.is_ok_and(|read_back| read_back == values) {
            appended
        } else if self.dropped.is_empty() {
            as_yaml(&values).into_bytes()
        } else {
            let note = "adding to the vars store would delete that part, so nothing was saved";
            return Err(self.dropped.clone().strict().map(|fault| fault.note(note)));
        };
        files::write_secrets(&self.path, &self.source)?;
        self.values = values;
        Ok(())
    }
}

/// None if there is no such file.
fn open_locked(path: &Path, lock: fn(&File) -> std::io::Result<()>) -> Result<Option<File>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.or_cannot("read", path)?,
    };
    // Some network file systems have no locks. One run at a time is safe there all the same.
    let _ = lock(&file);
    Ok(Some(file))
}

fn as_yaml(values: &IndexMap<String, Node>) -> String {
    let at = Position::default();
    let entries = values.iter().map(|(name, value)| (Node::string(name.as_str(), &at), value.clone()));
    emit::yaml(&Node::map(entries.collect(), &at))
}

/// The entries of a vars file or a vars store.
pub(super) fn values_in(document: &Node) -> Result<IndexMap<String, Node>> {
    if document.is_null() {
        return Ok(IndexMap::new());
    }
    let entries = document.want_map("a file of variables")?.iter();
    Ok(entries.map(|(name, value)| (name.key_text().to_owned(), value.clone())).collect())
}
