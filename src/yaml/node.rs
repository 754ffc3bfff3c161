//! The tree that a YAML document becomes. Its accessors type scalars as the bosh CLI does.

use std::sync::Arc;

use indexmap::IndexMap;

use super::go::{self, Typed};
use super::psych;
use crate::fault::{Fault, Faults, Position, Result};

/// A value and where it was written. Two nodes are equal when their values are, wherever they came from.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub data: Data,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Mapping),
}

/// A scalar as written. Only a plain one, without quotes, can be anything but a string.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Arc<str>,
    pub plain: bool,
}

impl Scalar {
    /// What the bosh CLI makes of it.
    pub fn typed(&self) -> Typed<'_> {
        if self.plain { go::resolve(&self.text) } else { Typed::Text(&self.text) }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.typed() == other.typed()
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Default for Data {
    fn default() -> Self {
        Self::Scalar(Scalar { text: Arc::default(), plain: true })
    }
}

impl Node {
    pub fn null(at: &Position) -> Self {
        Self { data: Data::default(), at: at.clone() }
    }

    /// A string, whatever it looks like.
    pub fn string(text: impl Into<Arc<str>>, at: &Position) -> Self {
        Self { data: Data::Scalar(Scalar { text: text.into(), plain: false }), at: at.clone() }
    }

    /// A scalar as if written without quotes, such as `true` or `5`.
    pub fn plain(text: impl ToString, at: &Position) -> Self {
        Self { data: Data::Scalar(Scalar { text: text.to_string().into(), plain: true }), at: at.clone() }
    }

    pub fn list(items: Vec<Node>, at: &Position) -> Self {
        Self { data: Data::List(items), at: at.clone() }
    }

    pub fn map(entries: Mapping, at: &Position) -> Self {
        Self { data: Data::Map(entries), at: at.clone() }
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        if let Data::Scalar(scalar) = &self.data { Some(scalar) } else { None }
    }

    pub fn typed(&self) -> Option<Typed<'_>> {
        self.scalar().map(Scalar::typed)
    }

    pub fn is_null(&self) -> bool {
        self.typed() == Some(Typed::Null)
    }

    /// The text of a string, and of nothing else.
    pub fn as_str(&self) -> Option<&str> {
        if let Typed::Text(text) = self.typed()? { Some(text) } else { None }
    }

    /// Any scalar but null as written, which is how Go fills a string field: `1.10` stays `1.10`.
    pub fn text(&self) -> Option<&str> {
        self.scalar().filter(|_| !self.is_null()).map(|scalar| &*scalar.text)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Typed::Bool(value) = self.typed()? { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Typed::Int(value) = self.typed()? { Some(value) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        if let Data::List(items) = &self.data { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Mapping> {
        if let Data::Map(entries) = &self.data { Some(entries) } else { None }
    }

    /// The value under `key`, if this is a map and the value is there and not null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key).filter(|value| !value.is_null())
    }

    /// The type for a message, with its article: "a list".
    pub fn type_name(&self) -> &'static str {
        match &self.data {
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
            Data::Scalar(scalar) => match scalar.typed() {
                Typed::Null => "null",
                Typed::Bool(_) => "a boolean",
                Typed::Int(_) | Typed::Float(_) => "a number",
                Typed::Text(_) => "a string",
            },
        }
    }

    /// The fault of being the wrong type: "`what` must be `wanted`, not a list".
    pub fn must_be(&self, what: &str, wanted: &str) -> Faults {
        Fault::new(format!("{what} must be {wanted}, not {}", self.type_name())).at(&self.at).into()
    }

    pub fn want_text(&self, what: &str) -> Result<&str> {
        self.text().ok_or_else(|| self.must_be(what, "a string"))
    }

    pub fn want_bool(&self, what: &str) -> Result<bool> {
        self.as_bool().ok_or_else(|| self.must_be(what, "true or false"))
    }

    pub fn want_list(&self, what: &str) -> Result<&[Node]> {
        self.as_list().ok_or_else(|| self.must_be(what, "a list"))
    }

    pub fn want_map(&self, what: &str) -> Result<&Mapping> {
        self.as_map().ok_or_else(|| self.must_be(what, "a map"))
    }

    /// The items of the list under `key`, or none if the key is absent or null.
    pub fn list_at(&self, key: &str) -> Result<&[Node]> {
        self.get(key).map_or(Ok(&[]), |list| list.want_list(&format!("'{key}'")))
    }

    /// The text under `key`, which must be there. `what` names this map.
    pub fn text_at(&self, key: &str, what: &str) -> Result<&str> {
        self.want_map(what)?;
        let value = self.get(key).ok_or_else(|| Fault::new(format!("{what} has no '{key}'")).at(&self.at))?;
        value.want_text(&format!("'{key}'"))
    }

    /// A warning for each key of this map that is not in `known`, with the nearest one that is.
    pub fn unknown_keys(&self, what: &str, known: &[&str]) -> Faults {
        self.warn_of_keys(known, |name| format!("unknown key '{name}' in {what}"))
    }

    /// As [`Self::unknown_keys`], for a rendered file, in which a key may be a piece of a secret.
    pub fn unnamed_unknown_keys(&self, what: &str, known: &[&str]) -> Faults {
        self.warn_of_keys(known, |_| format!("unknown key in {what}"))
    }

    fn warn_of_keys(&self, known: &[&str], message: impl Fn(&str) -> String) -> Faults {
        let keys = self.as_map().into_iter().flat_map(Mapping::iter).map(|(key, _)| (key, key.key_text()));
        keys.filter(|(_, name)| !known.contains(name))
            .map(|(key, name)| Fault::warning(message(name)).at(&key.at).suggesting(name, known))
            .collect()
    }

    /// How this node reads as a map key.
    pub fn key_text(&self) -> &str {
        self.scalar().map_or("", |scalar| &scalar.text)
    }

    /// Calls `visit` on every scalar as written, keys included.
    pub fn each_text<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match &self.data {
            Data::Scalar(scalar) => visit(&scalar.text),
            Data::List(items) => items.iter().for_each(|item| item.each_text(visit)),
            Data::Map(entries) => entries.iter().flat_map(<[_; 2]>::from).for_each(|node| node.each_text(visit)),
        }
    }

    /// Lays `later` over this node: maps merge key by key, and anything else replaces what was there.
    pub fn deep_merge(&mut self, later: Node) {
        match (&mut self.data, later.data) {
            (Data::Map(entries), Data::Map(later_entries)) => {
                for (key, value) in later_entries {
                    match entries.entries.get_mut(&identity(&key, Dialect::Go)) {
                        Some((_, earlier)) => earlier.deep_merge(value),
                        None => entries.insert(key, value),
                    }
                }
            }
            (_, data) => *self = Node { data, at: later.at },
        }
    }
}

/// A map in written order. Keys are scalars, and one that repeats an earlier key replaces its value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    entries: Box<IndexMap<Arc<str>, (Node, Node), foldhash::fast::RandomState>>,
}

/// The entry that a new one took the place of.
pub(super) struct Replaced {
    pub index: usize,
    pub key: Node,
    pub value: Node,
}

/// Whose typing decides that two map keys are the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The bosh CLI's, for manifests, variables and a release's own settings.
    Go,
    /// The director's, for job specs.
    Psych,
}

/// What makes two keys the same: a string's text, or the value of any other scalar behind a NUL.
fn identity(key: &Node, dialect: Dialect) -> Arc<str> {
    let Some(scalar) = key.scalar() else { return Arc::default() };
    let other_type = match dialect {
        _ if !scalar.plain => None,
        Dialect::Go => {
            Some(scalar.typed()).filter(|typed| !matches!(typed, Typed::Text(_))).map(|t| format!("\0{t:?}"))
        }
        Dialect::Psych => {
            Some(psych::resolve(&scalar.text)).filter(|t| *t != psych::Typed::Text).map(|t| format!("\0{t:?}"))
        }
    };
    other_type.map_or_else(|| scalar.text.clone(), Arc::from)
}

impl Mapping {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The value under a string key, null included.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.entries.get_mut(key).map(|(_, value)| value)
    }

    /// The value under a key of any type.
    pub fn under(&self, key: &Node) -> Option<&Node> {
        self.get(&identity(key, Dialect::Go))
    }

    /// The key as written, and its value.
    pub fn entry(&self, key: &str) -> Option<(&Node, &Node)> {
        self.entries.get(key).map(|(key, value)| (key, value))
    }

    pub fn insert(&mut self, key: Node, value: Node) {
        self.insert_as(key, value, Dialect::Go);
    }

    pub(super) fn insert_as(&mut self, key: Node, value: Node, dialect: Dialect) -> Option<Replaced> {
        let (index, earlier) = self.entries.insert_full(identity(&key, dialect), (key, value));
        earlier.map(|(key, value)| Replaced { index, key, value })
    }

    pub(super) fn key_at(&self, index: usize) -> &Node {
        &self.entries[index].0
    }

    pub(super) fn value_at(&self, index: usize) -> &Node {
        &self.entries[index].1
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.entries.shift_remove(key).map(|(_, value)| value)
    }

    /// As [`Self::remove`], in constant time: the last entry takes the place of the one removed.
    pub(super) fn swap_remove(&mut self, key: &str) {
        self.entries.swap_remove(key);
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Node, &Node)> {
        self.entries.values().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Node, &mut Node)> {
        self.entries.values_mut().map(|(key, value)| (&*key, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.entries.values_mut().map(|(_, value)| value)
    }
}

impl IntoIterator for Mapping {
    type Item = (Node, Node);
    type IntoIter = indexmap::map::IntoValues<Arc<str>, (Node, Node)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_values()
    }
}

impl FromIterator<(Node, Node)> for Mapping {
    fn from_iter<I: IntoIterator<Item = (Node, Node)>>(entries: I) -> Self {
        Self { entries: Box::new(entries.into_iter().map(|entry| (identity(&entry.0, Dialect::Go), entry)).collect()) }
    }
}
