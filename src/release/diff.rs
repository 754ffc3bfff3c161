//! `release diff`: which jobs and packages differ between two releases, and what made them differ.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::fingerprint::{Member, Mode};
use super::inventory::{Inventory, Item};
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
    pub fn change(&self) -> &'static str {
        match (&self.old, &self.new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair { old: self.old.as_ref().map(&change), new: self.new.as_ref().map(&change) }
    }
}

#[derive(Debug)]
pub struct Difference {
    pub kind: Kind,
    pub name: String,
    pub fingerprint: Pair<String>,
    /// The rest is empty unless both releases have it.
    pub needs: Vec<(String, Pair<()>)>,
    /// Nothing, if one side has no files to compare: a vendored package in a folder, or a compiled one.
    pub files: Option<Vec<FileDifference>>,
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

/// A package is the same thing whether or not it is compiled.
fn key(artifact: &Artifact) -> (Kind, String) {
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
pub fn diff(old: Session, new: Session) -> Result<Vec<Difference>> {
    let (old, new) = both(rayon::join(|| Inventory::open(old), || Inventory::open(new)))?;
    let identities = |inventory: &Inventory| {
        let identity = |a: Artifact| (key(&a), (a.fingerprint, a.needs.into_iter().collect::<BTreeSet<_>>()));
        inventory.artifacts().into_iter().map(identity)
    };
    let pairs = pair_up(identities(&old), identities(&new));
    let differing: HashSet<_> =
        pairs.into_iter().filter(|(_, pair)| pair.old != pair.new).map(|(key, _)| key).collect();

    let wanted = |artifact: &Artifact| differing.contains(&key(artifact));
    let (old, new) = both(rayon::join(|| old.into_items(wanted), || new.into_items(wanted)))?;
    let keyed = |item: Item| (key(&item.artifact), item);
    let pairs = pair_up(old.into_iter().map(keyed), new.into_iter().map(keyed));
    Faults::gather(pairs.into_iter().map(|((kind, name), items)| compare(kind, name, &items)))
}

fn both<T>(results: (Result<T>, Result<T>)) -> Result<(T, T)> {
    let mut faults = Faults::new();
    let (old, new) = (faults.keep(results.0), faults.keep(results.1));
    old.zip(new).ok_or(faults)
}

fn compare(kind: Kind, name: String, items: &Pair<Item>) -> Result<Difference> {
    let fingerprint = items.map(|item| item.artifact.fingerprint.clone());
    let mut difference =
        Difference { kind, name, fingerprint, needs: Vec::new(), files: Some(Vec::new()), properties: Vec::new() };
    let (Some(old), Some(new)) = (&items.old, &items.new) else { return Ok(difference) };

    let needs = |item: &Item| item.artifact.needs.clone().into_iter().map(|need| (need, ()));
    difference.needs = pair_up(needs(old), needs(new)).into_iter().filter(|(_, pair)| pair.old != pair.new).collect();
    difference.files = old.files.as_ref().zip(new.files.as_ref()).map(|(old, new)| compare_files(old, new));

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
    let pairs = pair_up(old.iter().map(|file| (&file.path, file)), new.iter().map(|file| (&file.path, file)));
    let differing = pairs.into_iter().filter(|(_, pair)| pair.old != pair.new).map(|(path, pair)| FileDifference {
        path: path.clone(),
        mode: pair.map(|file| file.mode),
        content_changed: pair.old.map(|file| file.digest) != pair.new.map(|file| file.digest),
    });
    differing.collect()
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
