//! Reads the keys of one map, recording each fault and going on.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::fault::{Fault, Faults, Position, Rule, Severity};
use crate::suggest;
use crate::yaml::{Mapping, Node};

/// A missing or misspelt key, or a refused setting, does not stop rendering, so it is a warning.
/// To `deployment check` it is an error.
pub fn as_check_counts(fault: Fault) -> Fault {
    match fault.rule {
        Some(Rule::MisspeltKey | Rule::MissingKey | Rule::RefusedSetting | Rule::NotUploaded) => {
            Fault { severity: Severity::Error, ..fault }
        }
        _ => fault,
    }
}

/// How many names or candidates a fault lists.
pub const MOST_LISTED: usize = 12;

/// How many known names an unknown one is compared with, in search of a misspelling.
pub const MOST_COMPARED: usize = 200;

/// Things in written order, by name.
pub type ByName<T> = IndexMap<Arc<str>, T>;

/// A name, and where it was written.
#[derive(Clone, Debug, Default)]
pub struct Name {
    pub text: Arc<str>,
    pub at: Position,
}

impl Name {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The fault of naming a `kind` of thing that `owner` lacks.
pub fn unknown<S: AsRef<str>>(owner: &str, kind: &str, name: &Name, known: impl IntoIterator<Item = S>) -> Fault {
    let known: Vec<S> = known.into_iter().take(MOST_COMPARED).collect();
    let known: Vec<&str> = known.iter().map(S::as_ref).collect();
    let mut fault = Fault::new(format!("{owner} has no {kind} '{name}'")).at(&name.at);
    if (1..=MOST_LISTED).contains(&known.len()) {
        fault = fault.help(format!("it has {}", known.join(", ")));
    }
    fault.suggesting(&name.text, known)
}

/// The fault of something that a director refuses, and that rendering can do without.
pub fn refused(problem: impl fmt::Display, at: &Position) -> Fault {
    Fault::warning(format!("{problem}, so a director refuses it")).at(at).rule(Rule::RefusedSetting)
}

/// Names the instance group in each error.
pub fn in_group(group: &str, faults: Faults) -> Faults {
    faults.map(|fault| if fault.is_error() { fault.note(format!("in instance group '{group}'")) } else { fault })
}

pub struct Fields<'n, 'f> {
    pub node: &'n Node,
    /// What faults call the map, such as "an instance group".
    pub what: &'static str,
    pub faults: &'f mut Faults,
}

impl<'n, 'f> Fields<'n, 'f> {
    /// Opens a map that may hold any key.
    pub fn any(node: &'n Node, what: &'static str, faults: &'f mut Faults) -> Option<Self> {
        faults.keep(node.want_map(what))?;
        Some(Self { node, what, faults })
    }

    /// Opens a map and warns of each key that is not among the words of `known`. The director ignores those. It refuses
    /// null under a key that it knows, unless the word ends in `?`.
    pub fn of(node: &'n Node, what: &'static str, known: &str, faults: &'f mut Faults) -> Option<Self> {
        let mut fields = Self::any(node, what, faults)?;
        fields.warn_of_unknown_keys(known, "the director ignores it");
        for (key, value) in node.as_map()?.iter().filter(|(_, value)| value.is_null()) {
            if known.split_whitespace().any(|word| word == key.key_text()) {
                let fault = Fault::warning(format!("'{}' is null, which a director refuses", key.key_text()));
                fields
                    .faults
                    .push(fault.at(&value.at).rule(Rule::MissingKey).help("give it a value, or remove the key"));
            }
        }
        Some(fields)
    }

    pub fn warn_of_unknown_keys(&mut self, known: &str, help: &str) {
        let known = || known.split_whitespace().map(|word| word.trim_end_matches('?'));
        for (key, _) in self.node.as_map().into_iter().flat_map(Mapping::iter) {
            let name = key.key_text();
            if !known().any(|known| known == name) {
                let fault = Fault::warning(format!("unknown key '{name}' in {}", self.what)).at(&key.at);
                let meant = suggest::nearest(name, known().filter(|key| !self.has(key)));
                let rule = if meant.is_some() { Rule::MisspeltKey } else { Rule::UnknownKey };
                self.faults.push(fault.rule(rule).help(help).suggesting(name, meant));
            }
        }
    }

    /// Whether the key is there, even as null.
    pub fn has(&self, key: &str) -> bool {
        self.node.as_map().is_some_and(|entries| entries.get(key).is_some())
    }

    /// Records an error at `key`, or at the map if it has no such key.
    pub fn refuse(&mut self, key: &str, fault: Fault) {
        let entry = self.node.as_map().and_then(|entries| entries.entry(key));
        self.faults.push(fault.at(&entry.map_or(self.node, |(key, _)| key).at));
    }

    /// Warns unless the map has one of `keys`, which a director needs and rendering does not.
    pub fn expect(&mut self, keys: &[&str]) {
        if !keys.iter().any(|key| self.has(key)) {
            let message = format!("{} has no '{}', so a director refuses it", self.what, keys.join("' or '"));
            self.faults.push(Fault::warning(message).at(&self.node.at).rule(Rule::MissingKey));
        }
    }

    /// Warns that a director refuses the value of `key`, if there is one and it is not `wanted`.
    pub fn expect_value(&mut self, key: &str, wanted: &str, is_wanted: impl Fn(&Node) -> bool) {
        if let Some(value) = self.node.get(key)
            && !is_wanted(value)
        {
            self.faults.push(refused(format!("'{key}' is not {wanted}"), &value.at));
        }
    }

    pub fn expect_map(&mut self, key: &str) {
        self.expect_value(key, "a map", |value| value.as_map().is_some());
    }

    pub fn expect_flag(&mut self, key: &str) {
        self.expect_value(key, "true or false", |value| value.as_bool().is_some());
    }

    /// Warns that a director refuses the map for having `key` at all. `place` is as in "in a dynamic network".
    pub fn expect_absent(&mut self, key: &str, place: &str) {
        if let Some((key_node, _)) = self.node.as_map().and_then(|entries| entries.entry(key)) {
            self.faults.push(refused(format!("'{key}' has no place {place}"), &key_node.at));
        }
    }

    /// Records an error unless the map has `key`.
    pub fn require(&mut self, key: &str) -> Option<&'n Node> {
        let value = self.node.get(key);
        if value.is_none() {
            self.refuse(key, Fault::new(format!("{} has no '{key}'", self.what)));
        }
        value
    }

    pub fn name(&mut self, key: &str) -> Option<Name> {
        self.name_in(self.node.get(key)?, &format!("'{key}'"))
    }

    pub fn required_name(&mut self, key: &str) -> Option<Name> {
        self.require(key)?;
        self.name(key)
    }

    pub fn names(&mut self, key: &str) -> Vec<Name> {
        self.list(key).iter().filter_map(|item| self.name_in(item, &format!("an item of '{key}'"))).collect()
    }

    fn name_in(&mut self, node: &Node, what: &str) -> Option<Name> {
        if node.as_bool().is_some() {
            self.faults.push(refused(format!("{what} is read as a boolean"), &node.at).help("put it in quotes"));
        }
        self.faults.keep(node.want_text(what)).map(|text| Name { text: text.into(), at: node.at.clone() })
    }

    pub fn list(&mut self, key: &str) -> &'n [Node] {
        self.faults.keep(self.node.list_at(key)).unwrap_or_default()
    }

    /// Reads each item of a list, leaving out those that cannot be read.
    pub fn each<T>(&mut self, key: &str, mut read: impl FnMut(&'n Node, &mut Faults) -> Option<T>) -> Vec<T> {
        self.list(key).iter().filter_map(|item| read(item, self.faults)).collect()
    }

    pub fn map(&mut self, key: &str) -> Option<&'n Node> {
        let value = self.node.get(key)?;
        self.faults.keep(value.want_map(&format!("'{key}'"))).map(|_| value)
    }

    pub fn map_or_empty(&mut self, key: &str) -> Node {
        self.map(key).cloned().unwrap_or_else(|| Node::map(Mapping::new(), &self.node.at))
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.faults.keep(self.node.get(key)?.want_bool(&format!("'{key}'")))
    }

    pub fn count(&mut self, key: &str) -> Option<usize> {
        let value = self.node.get(key)?;
        let count = value.as_int().and_then(|count| count.try_into().ok());
        if value.as_str().is_some() {
            self.faults.extend(value.must_be(&format!("'{key}'"), "a number"));
        } else if count.is_none() {
            self.faults.push(Fault::new(format!("'{key}' must be a whole number, 0 or more")).at(&value.at));
        }
        count
    }
}

/// Leaves out each item whose name repeats an earlier one's, with an error.
pub(super) fn by_name<T>(items: Vec<T>, kind: &str, name: impl Fn(&T) -> &Name, faults: &mut Faults) -> ByName<T> {
    let mut named = ByName::with_capacity(items.len());
    for item in items {
        let Name { text, at } = name(&item);
        match named.get(text) {
            Some(first) => {
                let fault = Fault::new(format!("{kind} '{text}' is listed twice")).at(at);
                faults.push(fault.note(format!("also at {}", name(first).at)));
            }
            None => drop(named.insert(text.clone(), item)),
        }
    }
    named
}
