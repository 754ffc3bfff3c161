//! `release diff`: which jobs and packages differ between two releases, and what made them differ.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::fingerprint::{Member, Mode};
use super::inventory::{Inventory, Item, Unseen};
use super::record::manifest::{Artifact, Kind};
use super::workspace::Session;
use crate::fault::{Faults, Position, Result};
use crate::yaml::{self, Dialect, Node, Value, route};

/// One thing in two releases. At least one side has it.
#[derive(Debug)]
pub struct Pair<T> {
    pub old: Option<T>,
    pub new: Option<T>,
}

impl<T> Pair<T> {
    fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair { old: self.old.as_ref().map(&change), new: self.new.as_ref().map(&change) }
    }
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// What may differ although nothing shows it. A director would take each for unchanged.
    pub uncompared: Vec<Uncompared>,
}

#[derive(Debug)]
pub struct Uncompared {
    pub kind: Kind,
    pub name: String,
    pub reason: Unseen,
}

#[derive(Debug)]
pub struct Difference {
    pub kind: Kind,
    pub name: String,
    pub fingerprint: Pair<String>,
    /// The rest is empty unless both releases have it.
    pub needs: Vec<(String, Pair<()>)>,
    /// The old and the new, if it is compiled for different ones.
    pub stemcells: Option<(String, String)>,
    /// Or why the two sides' files cannot be set side by side.
    pub files: std::result::Result<Vec<FileDifference>, Unseen>,
    pub properties: Vec<PropertyDifference>,
}

#[derive(Debug)]
pub struct FileDifference {
    pub path: PathBuf,
    pub mode: Pair<Mode>,
    pub content_changed: bool,
}

#[derive(Debug)]
pub struct PropertyDifference {
    pub name: String,
    /// Null where the property has no default, and hidden where the spec calls it secret.
    pub default: Pair<Value>,
}

type Key = (Kind, String);

fn by_key(items: &[Item]) -> impl Iterator<Item = (Key, &Item)> {
    items.iter().map(|item| (key(&item.artifact), item))
}

/// A package is the same thing whether or not it is compiled.
fn key(artifact: &Artifact) -> Key {
    (if artifact.kind == Kind::CompiledPackage { Kind::Package } else { artifact.kind }, artifact.name.clone())
}

fn pair_up<K: Ord, T>(
    old: impl IntoIterator<Item = (K, T)>,
    new: impl IntoIterator<Item = (K, T)>,
) -> BTreeMap<K, Pair<T>> {
    let mut pairs: BTreeMap<_, _> =
        old.into_iter().map(|(key, old)| (key, Pair { old: Some(old), new: None })).collect();
    for (key, new) in new {
        pairs.entry(key).or_insert(Pair { old: None, new: None }).new = Some(new);
    }
    pairs
}

/// Each session's `dir` is a release folder or a tarball.
pub fn diff(old: Session, new: Session) -> Result<Comparison> {
    let (old, new) = both(rayon::join(|| Inventory::open(old), || Inventory::open(new)))?;
    let (old_is_compiled, new_is_compiled) = (old.is_compiled(), new.is_compiled());
    let suspects = suspects(&old, &new);
    let is_suspect = |artifact: &Artifact| suspects.contains(&key(artifact));
    let (old, new) = both(rayon::join(|| old.into_items(is_suspect), || new.into_items(is_suspect)))?;
    let (old_exports, new_exports) = (exported(&old), exported(&new));

    let mut comparison = Comparison::default();
    let mut faults = Faults::new();
    for (key, items) in pair_up(by_key(&old), by_key(&new)) {
        let is_left_out = match (items.old, items.new) {
            (Some(_), None) => new_is_compiled && !old_is_compiled && !old_exports.contains(&key),
            (None, _) => old_is_compiled && !new_is_compiled && !new_exports.contains(&key),
            _ => false,
        };
        let difference = if is_left_out { None } else { faults.keep(compare(&key, &items, suspects.contains(&key))) };
        let reason = if is_left_out { Some(Unseen::NotExported) } else { unseen(&items) };
        let (kind, name) = key;
        match (difference.filter(Difference::is_real), reason) {
            (Some(difference), _) => comparison.differences.push(difference),
            (None, Some(reason)) => comparison.uncompared.push(Uncompared { kind, name, reason }),
            (None, None) => {}
        }
    }
    faults.or(comparison)
}

fn both<T>(results: (Result<T>, Result<T>)) -> Result<(T, T)> {
    let mut faults = Faults::new();
    let (old, new) = (faults.keep(results.0), faults.keep(results.1));
    old.zip(new).ok_or(faults)
}

/// What both releases have, and whose files may differ. One fingerprint can stand for different tarballs, as when a
/// `pre_packaging` script gave other output.
fn suspects(old: &Inventory, new: &Inventory) -> HashSet<Key> {
    let old: HashMap<Key, &Artifact> = old.artifacts().into_iter().map(|artifact| (key(artifact), artifact)).collect();
    let may_differ = |new: &&Artifact| {
        let Some(old) = old.get(&key(new)) else { return false };
        let both_are_packed = !old.digest.is_empty() && !new.digest.is_empty();
        old.fingerprint != new.fingerprint || (both_are_packed && old.digest != new.digest)
    };
    new.artifacts().into_iter().filter(may_differ).map(key).collect()
}

/// What a director puts in an export of this release: the jobs, and the packages that they need.
fn exported(items: &[Item]) -> HashSet<Key> {
    let by_key: HashMap<Key, &Artifact> = items.iter().map(|item| (key(&item.artifact), &item.artifact)).collect();
    let mut waiting: Vec<Key> = by_key.keys().filter(|(kind, _)| *kind == Kind::Job).cloned().collect();
    let mut exported = HashSet::new();
    while let Some(key) = waiting.pop() {
        if let Some(artifact) = by_key.get(&key)
            && exported.insert(key)
        {
            waiting.extend(artifact.needs.iter().map(|need| (Kind::Package, need.clone())));
        }
    }
    exported
}

/// Why two things with one fingerprint may yet hold different files.
fn unseen(items: &Pair<&Item>) -> Option<Unseen> {
    let (old, new) = (items.old?, items.new?);
    let is_same_tarball = !old.artifact.digest.is_empty() && old.artifact.digest == new.artifact.digest;
    if is_same_tarball {
        return None;
    }
    // A vendored package is whatever has its fingerprint.
    [old.unseen, new.unseen].into_iter().flatten().find(|reason| *reason != Unseen::Vendored)
}

impl Difference {
    fn is_real(&self) -> bool {
        self.fingerprint.old != self.fingerprint.new
            || !self.needs.is_empty()
            || self.stemcells.is_some()
            || self.files.as_ref().is_ok_and(|files| !files.is_empty())
    }
}

/// The files of a tarball's package are known only if it `is_suspect`.
fn compare((kind, name): &Key, items: &Pair<&Item>, is_suspect: bool) -> Result<Difference> {
    let mut difference = Difference {
        kind: *kind,
        name: name.clone(),
        fingerprint: items.map(|item| item.artifact.fingerprint.clone()),
        needs: Vec::new(),
        stemcells: None,
        files: Ok(Vec::new()),
        properties: Vec::new(),
    };
    let (Some(old), Some(new)) = (items.old, items.new) else { return Ok(difference) };

    let needs = |item: &Item| item.artifact.needs.clone().into_iter().map(|need| (need, ()));
    difference.needs = pair_up(needs(old), needs(new)).into_iter().filter(|(_, pair)| pair.old != pair.new).collect();
    difference.stemcells =
        old.artifact.stemcell.clone().zip(new.artifact.stemcell.clone()).filter(|(old, new)| old != new);
    if !is_suspect {
        return Ok(difference);
    }
    difference.files = match (old.unseen, new.unseen) {
        (Some(reason @ (Unseen::Vendored | Unseen::Compiled)), _)
        | (_, Some(reason @ (Unseen::Vendored | Unseen::Compiled))) => Err(reason),
        // A folder has a script's input, and a tarball its output.
        (Some(Unseen::PrePackaging), _) if !new.artifact.digest.is_empty() => Err(Unseen::PrePackaging),
        (_, Some(Unseen::PrePackaging)) if !old.artifact.digest.is_empty() => Err(Unseen::PrePackaging),
        _ => Ok(compare_files(&old.files, &new.files)),
    };

    let definitions = pair_up(properties(old)?, properties(new)?);
    let changed =
        definitions.into_iter().filter(|(_, pair)| pair.old.as_ref().map(default) != pair.new.as_ref().map(default));
    let changed = changed.map(|(name, pair)| {
        let is_secret =
            pair.old.iter().chain(&pair.new).any(|node| node.get("secret").and_then(Node::as_bool) == Some(true));
        let shown = |node| match default(node) {
            value if is_secret && !value.is_null() => Value::from("(secret)"),
            value => value,
        };
        PropertyDifference { default: pair.map(shown), name }
    });
    difference.properties = changed.collect();
    Ok(difference)
}

fn compare_files(old: &[Member], new: &[Member]) -> Vec<FileDifference> {
    let pairs = pair_up(packed(old), packed(new));
    let differing = pairs.into_iter().filter(|(_, pair)| pair.old != pair.new).map(|(path, pair)| FileDifference {
        path: path.to_owned(),
        mode: pair.map(|file| file.mode),
        content_changed: pair.old.map(|file| file.digest) != pair.new.map(|file| file.digest),
    });
    differing.collect()
}

/// A folder's fingerprint also counts the links behind a linked folder, which no tarball holds.
fn packed(files: &[Member]) -> Vec<(&Path, &Member)> {
    let mut files: Vec<(&Path, &Member)> = files.iter().map(|file| (file.path.as_path(), file)).collect();
    // Folder by folder, a path sorts just before those beneath it.
    files.sort_by_key(|(path, _)| *path);
    files.dedup_by(|(path, _), (above, file)| file.mode == Mode::Symlink && path.starts_with(above));
    files
}

fn properties(item: &Item) -> Result<Vec<(String, Node)>> {
    let Some(spec) = &item.spec else { return Ok(Vec::new()) };
    let spec = yaml::parse_as(spec, &Position::file(format!("the spec of {}", item.artifact)), Dialect::Psych)?;
    let definitions = spec.get("properties").and_then(Node::as_map).into_iter().flat_map(|map| map.iter());
    Ok(definitions.map(|(name, definition)| (name.key_text().to_owned(), definition.clone())).collect())
}

/// A property's default, or else the template that computes one.
fn default(definition: &Node) -> Value {
    let node = definition.get("default").or(definition.get("computed"));
    node.map_or(Value::Null, |node| route::from_spec(node, "", &mut Faults::new()))
}
