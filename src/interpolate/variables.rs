//! The values of variables, from every source that bosh has.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;

use super::credhub::Export;
use super::filled::FilledTexts;
use super::stand_ins::{Renewal, StandIns};
use super::store::{VarsStore, values_in};
use super::unknown::StandInRule;
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;
use crate::yaml::{self, Data, Dialect, MAX_DEPTH, Mapping, Node};

/// Values by name. A later `set_*` call wins over an earlier one, and all win over the store. `dropped` gets a warning
/// for each repeated key and ignored document.
#[derive(Clone, Default)]
pub struct Variables {
    pub(super) given: IndexMap<String, Node>,
    pub(super) store: Option<VarsStore>,
    /// Those that have been made so far. They are among the given values too.
    pub(crate) stand_ins: StandIns,
    pub(crate) renewal: Renewal,
    /// What has been put into documents so far.
    pub(crate) filled: FilledTexts,
    /// Which variables with no value may have stand-ins, besides those that are declared.
    pub stand_in_rules: Vec<StandInRule>,
    /// Those of CredHub, the weakest first.
    pub(super) exports: Vec<Export>,
    /// The given values that came from those. A config server may renew them.
    pub(super) exported: HashSet<String>,
    /// Whose credentials to take from an export. Any director will do if there is only one.
    pub director: Option<String>,
    /// The `name` of the first document that has one.
    pub(super) deployment: Option<String>,
}

impl Variables {
    pub fn has_store(&self) -> bool {
        self.store.is_some()
    }

    /// Takes every environment variable named `PREFIX_name`, read as YAML.
    pub fn set_from_environment(&mut self, prefix: &str, dropped: &mut Faults) -> Result<()> {
        for (key, value) in std::env::vars_os() {
            let key = key.to_string_lossy();
            if let Some(name) = key.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('_')) {
                let at = Position::file(format!("${key}"));
                self.set(name, yaml::parse_authored(value.as_encoded_bytes(), &at, Dialect::Go, dropped)?)?;
            }
        }
        Ok(())
    }

    /// Takes every entry of a YAML map, or the output of `credhub export`.
    pub fn set_from_file(&mut self, path: &Path, dropped: &mut Faults) -> Result<()> {
        let document = yaml::read_authored(path, dropped)?;
        if let Some(export) = Export::read(&document) {
            self.exports.push(export?);
            return Ok(());
        }
        values_in(&document)?.into_iter().try_for_each(|(name, value)| self.set(&name, value))
    }

    pub fn set_to_file_content(&mut self, name: &str, path: &str) -> Result<()> {
        let text = String::from_utf8(files::read(Path::new(path))?).or_cannot("read", path)?;
        self.set(name, Node::string(text, &Position::file(path)))
    }

    /// What YAML reads as a string is kept as typed, less the quotes around it.
    pub fn set_from_argument(&mut self, name: &str, text: &str, at: Position, dropped: &mut Faults) -> Result<()> {
        let mut warnings = Faults::new();
        let value = yaml::parse_authored(text.as_bytes(), &at, Dialect::Go, &mut warnings).map_err(|faults| {
            faults.map(|fault| fault.help("the value is read as YAML: put it in quotes that the shell leaves alone"))
        })?;
        if value.as_str().is_some() {
            let unquoted = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
            return self.set(name, Node::string(unquoted.unwrap_or(text), &at));
        }
        dropped.extend(warnings);
        self.set(name, value)
    }

    pub fn use_store(&mut self, path: &Path, dropped: &mut Faults) -> Result<()> {
        self.store = Some(VarsStore::open(path, dropped)?);
        Ok(())
    }

    /// Lays `later` over these.
    pub fn overlaid(mut self, later: Self) -> Self {
        self.exports.iter_mut().for_each(|export| export.overridden.extend(later.given.keys().cloned()));
        self.exports.extend(later.exports);
        self.given.extend(later.given);
        Self { store: later.store.or(self.store), ..self }
    }

    /// The same values with no store and no stand-ins, so that nothing is made up.
    pub(crate) fn read_only(&self) -> Self {
        let stored = self.store.iter().flat_map(|store| store.values.clone());
        Self {
            given: stored.chain(self.given.clone()).collect(),
            store: None,
            stand_in_rules: Vec::new(),
            ..self.clone()
        }
    }

    /// A name with dots, such as `tls.ca`, sets one key of the map that its first part names.
    pub fn set(&mut self, name: &str, value: Node) -> Result<()> {
        if name.matches('.').count() > MAX_DEPTH {
            return Err(Fault::new(format!("a variable's name has over {MAX_DEPTH} dots")).at(&value.at).into());
        }
        let mut parts = name.split('.');
        let root = parts.next().unwrap_or_default();
        self.exports.iter_mut().for_each(|export| _ = export.overridden.insert(root.to_owned()));
        set_within(self.given.entry(root.to_owned()).or_default(), parts, value);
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
