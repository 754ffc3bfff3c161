//! The values of variables, from every source that bosh has, and the vars store.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::emit;
use crate::fault::{Fault, OrCannot, Position, Result};
use crate::files;
use crate::yaml::{self, Data, MAX_DEPTH, Mapping, Node};

/// Values by name. A later `set_*` call wins over an earlier one, and all win over the store.
#[derive(Clone, Default)]
pub struct Variables {
    pub(super) given: IndexMap<String, Node>,
    pub(super) store: Option<Store>,
}

impl Variables {
    /// Takes every environment variable named `PREFIX_name`, read as YAML.
    pub fn set_from_environment(&mut self, prefix: &str) -> Result<()> {
        for (key, value) in std::env::vars_os() {
            let key = key.to_string_lossy();
            if let Some(name) = key.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('_')) {
                let value = yaml::parse(value.as_encoded_bytes(), &Position::file(format!("${key}")))?;
                self.set(name, value)?;
            }
        }
        Ok(())
    }

    /// Takes every entry of a YAML map.
    pub fn set_from_file(&mut self, path: &Path) -> Result<()> {
        read_map(path)?.into_iter().try_for_each(|(name, value)| self.set(&name, value))
    }

    /// Takes `NAME=PATH`, whose value is the file's text.
    pub fn set_to_file_content(&mut self, assignment: &str) -> Result<()> {
        let (name, path) = split(assignment, "--var-file takes NAME=PATH")?;
        let text = String::from_utf8(files::read(Path::new(path))?).or_cannot("read", path)?;
        self.set(name, Node::string(text, &Position::file(path)))
    }

    /// Takes `NAME=VALUE`. What YAML reads as a string is kept as typed, less the quotes around it.
    pub fn set_from_argument(&mut self, assignment: &str) -> Result<()> {
        let (name, text) = split(assignment, "--var takes NAME=VALUE")?;
        let at = Position::file(format!("--var {name}"));
        let value = yaml::parse(text.as_bytes(), &at).map_err(|faults| {
            faults.map(|fault| fault.help("the value is read as YAML: put it in quotes that the shell leaves alone"))
        })?;
        let unquoted = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
        self.set(name, if value.as_str().is_some() { Node::string(unquoted.unwrap_or(text), &at) } else { value })
    }

    pub fn use_store(&mut self, path: &Path) -> Result<()> {
        self.store = Some(Store::open(path)?);
        Ok(())
    }

    /// Lays `later` over these.
    pub fn overlaid(mut self, later: Self) -> Self {
        self.given.extend(later.given);
        Self { store: later.store.or(self.store), ..self }
    }

    /// A name with dots, such as `tls.ca`, sets one key of the map that its first part names.
    fn set(&mut self, name: &str, value: Node) -> Result<()> {
        if name.matches('.').count() > MAX_DEPTH {
            return Err(Fault::new(format!("a variable's name has over {MAX_DEPTH} dots")).at(&value.at).into());
        }
        let mut parts = name.split('.');
        let root = self.given.entry(parts.next().unwrap_or_default().to_owned()).or_default();
        set_within(root, parts, value);
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<&Node> {
        self.given.get(name).or_else(|| self.store.as_ref()?.values.get(name))
    }

    /// Every name with its value, stored ones last.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Node)> {
        let stored = self.store.iter().flat_map(|store| &store.values);
        self.given.iter().chain(stored).map(|(name, value)| (name.as_str(), value))
    }
}

fn set_within<'a>(place: &mut Node, mut keys: impl Iterator<Item = &'a str>, value: Node) {
    let Some(key) = keys.next() else { return *place = value };
    let mut entries = if let Data::Map(entries) = std::mem::take(&mut place.data) { entries } else { Mapping::new() };
    let (mut inner, at) = (entries.get_mut(key).map(std::mem::take).unwrap_or_default(), value.at.clone());
    set_within(&mut inner, keys, value);
    entries.insert(Node::string(key, &at), inner);
    *place = Node::map(entries, &at);
}

/// The argument may be all secret, so the fault does not quote it.
fn split<'a>(assignment: &'a str, usage: &str) -> Result<(&'a str, &'a str)> {
    let parts = assignment.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    parts.ok_or_else(|| Fault::new(format!("{usage}, with neither part empty")).into())
}

fn read_map(path: &Path) -> Result<IndexMap<String, Node>> {
    let document = yaml::read(path)?;
    if document.is_null() {
        return Ok(IndexMap::new());
    }
    let entries = document.want_map("a file of variables")?.iter();
    Ok(entries.map(|(name, value)| (name.key_text().to_owned(), value.clone())).collect())
}

/// The file that keeps generated values from one run to the next.
#[derive(Clone)]
pub(super) struct Store {
    pub path: PathBuf,
    values: IndexMap<String, Node>,
}

impl Store {
    fn open(path: &Path) -> Result<Self> {
        let values = if fs::exists(path).or_cannot("read", path)? { read_map(path)? } else { IndexMap::new() };
        Ok(Self { path: path.to_owned(), values })
    }

    /// Waits for any other run that is adding to the store, and reads what it added. The store is this run's until
    /// the result is dropped. The lock is on the folder, because saving replaces the file.
    pub fn lock(&mut self) -> Result<File> {
        let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path));
        let path = path.or_cannot("write", &self.path)?;
        let folder = path.parent().unwrap_or(&path);
        let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).or_cannot("write", &self.path)?;
        // Some network file systems cannot lock a folder. One run at a time is safe there all the same.
        let _ = lock.lock();
        *self = Self::open(&self.path)?;
        Ok(lock)
    }

    pub fn save(&mut self, generated: IndexMap<String, Node>) -> Result<()> {
        self.values.extend(generated);
        let at = Position::file(&self.path);
        let entries = self.values.iter().map(|(name, value)| (Node::string(name.as_str(), &at), value.clone()));
        files::write_durably(&self.path, emit::yaml(&Node::map(entries.collect(), &at)).as_bytes(), 0o600)
    }
}
