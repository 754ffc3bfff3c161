//! Sorts what one job is given into what is to be hidden and what anybody may read.

use std::collections::BTreeSet;

use super::supplied::{PropertyName, PropertySet, Supplied, by_name};
use crate::deployment::unit::Unit;
use crate::fault::Faults;
use crate::interpolate::FilledTexts;
use crate::yaml::{Data, Node, route};

/// How much of what an operator supplied is hidden in changed lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redaction {
    All,
    /// The values of variables, and of properties that a spec marks `secret`.
    Secrets,
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) struct Secrecy<'a> {
    pub redaction: Redaction,
    /// What variables put into each state.
    pub filled: [&'a FilledTexts; 2],
    /// Whether the old manifest comes from a director, so that variables may have been filled in already.
    pub is_old_interpolated: bool,
}

/// What a job is given in one state, as text.
#[derive(Default)]
pub(super) struct SortedInputs<'d> {
    pub secret: Vec<String>,
    pub public: Vec<String>,
    /// The properties whose value is their spec's default, and the others that have a value.
    pub defaults: Vec<PropertyName<'d>>,
    pub supplied: Vec<PropertyName<'d>>,
    pub default_texts: Vec<String>,
}

impl Secrecy<'_> {
    pub fn sort<'d>(&self, old: Unit<'d>, new: Unit<'d>) -> [SortedInputs<'d>; 2] {
        [self.sort_one(old, new, self.is_old_interpolated), self.sort_one(new, old, false)]
    }

    fn sort_one<'d>(&self, unit: Unit<'d>, other: Unit, is_interpolated: bool) -> SortedInputs<'d> {
        let others = by_name(other);
        let mut sorted = SortedInputs::default();
        for set in PropertySet::all_of(unit) {
            let marked: Vec<_> = set.spec.properties.values().filter(|property| property.secret).collect();
            let mut hidden = BTreeSet::new();
            for Supplied { name, node, property } in set.supplied() {
                let is_marked = marked.iter().any(|property| property.overlaps(&name));
                // Writing a default out does not make it a secret, but a variable that happens to equal it is one.
                let is_default = property.is_some_and(|property| set.values.lookup(&name) == Some(&property.default));
                if is_marked || !is_default || self.has_variable(node) {
                    // What reads as a literal may be a variable that was filled in before it came here.
                    let counterpart = others.get(&(set.link, name.clone())).copied();
                    let is_variable_there = counterpart.is_some_and(|node| self.has_variable(node));
                    let may_be_filled_in = set.is_from_another_deployment
                        || (is_interpolated && counterpart != Some(node))
                        || (is_variable_there && !self.has_variable(node));
                    self.add(node, is_marked || may_be_filled_in, &mut sorted);
                    hidden.insert(name);
                }
            }
            let is_hidden = |name: &str| {
                hidden.contains(name) || name.match_indices('.').any(|(dot, _)| hidden.contains(&name[..dot]))
            };
            for property in set.at_default().filter(|property| !is_hidden(&property.name)) {
                sorted.default_texts.extend(property.default.texts());
                sorted.defaults.push((set.link, property.name.clone()));
            }
            sorted.supplied.extend(hidden.into_iter().map(|name| (set.link, name)));
        }
        unit.bound.resolved.manual.iter().for_each(|link| self.add(link, is_interpolated, &mut sorted));
        sorted
    }

    fn is_variable(&self, text: &str) -> bool {
        self.filled.iter().any(|filled| filled.is_whole(text))
    }

    fn variables_within(&self, text: &str) -> impl Iterator<Item = &String> {
        self.filled.iter().flat_map(move |filled| filled.pieces_of(text))
    }

    fn has_variable(&self, node: &Node) -> bool {
        let mut found = false;
        node.each_text(&mut |text| found |= self.is_variable(text) || self.variables_within(text).next().is_some());
        found
    }

    fn add(&self, node: &Node, is_all_secret: bool, sorted: &mut SortedInputs) {
        let shows_literals = self.redaction == Redaction::Secrets && !is_all_secret;
        match &node.data {
            Data::List(items) => items.iter().for_each(|item| self.add(item, is_all_secret, sorted)),
            Data::Map(entries) => {
                for (key, value) in entries.iter() {
                    if shows_literals && !self.has_variable(key) {
                        sorted.public.push(key.key_text().to_owned());
                    }
                    self.add(value, is_all_secret, sorted);
                }
            }
            Data::Scalar(scalar) => {
                // The director may change a value on its way, as it does `1,000`.
                let seen = route::from_manifest(node, "", &mut Faults::new()).texts();
                let pieces: Vec<_> = self.variables_within(&scalar.text).cloned().collect();
                if !shows_literals || self.is_variable(&scalar.text) {
                    sorted.secret.extend(seen.into_iter().chain(route::as_written(node).texts()));
                } else if pieces.is_empty() {
                    sorted.public.extend(seen);
                } else {
                    sorted.public.push(without(&scalar.text, &pieces));
                    sorted.secret.extend(pieces);
                }
            }
        }
    }
}

/// `text` with a space for each byte that is part of any of `pieces`, which may overlap.
fn without(text: &str, pieces: &[String]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for piece in pieces {
        text.match_indices(piece.as_str()).for_each(|(start, _)| bytes[start..start + piece.len()].fill(b' '));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
