//! Replaces `((variables))` in a document, generating those that it declares.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::generate::Generator;
use super::report::Substitution;
use super::stand_ins::{StandIn, StandIns};
use super::substituter::{Substituter, name_of};
use super::variables::Variables;
use crate::fault::{Faults, Result};
use crate::yaml::{Data, Node};

/// What becomes of a variable that is declared under `variables:` and has no value.
#[derive(Clone, Copy)]
pub enum Declared<'a> {
    /// It is generated and saved if there is a vars store, and is missing otherwise.
    Generate,
    /// It gets a throwaway value of the right type, and nothing is saved.
    StandIn,
    /// It keeps its stand-in from an earlier state if a config server would keep the value, or else gets one that is
    /// like no other. A variable that is not declared gets one too, with a warning.
    Compared(&'a StandIns),
}

impl Variables {
    /// Replaces the placeholders that have values, and takes variables that have values out of `variables:`.
    pub fn substitute(&mut self, document: &mut Node, declared: Declared, faults: &mut Faults) -> Substitution {
        self.substitute_with(document, &[], declared, faults)
    }

    /// As [`Self::substitute`], for a document that may also use the variables which `others` declare.
    pub fn substitute_with(
        &mut self,
        document: &mut Node,
        others: &[Node],
        declared: Declared,
        faults: &mut Faults,
    ) -> Substitution {
        let own = faults.keep(document.list_at("variables")).unwrap_or_default();
        let mut names: HashSet<_> = own.iter().filter_map(name_of).collect();
        let theirs = others.iter().flat_map(|other| other.list_at("variables").unwrap_or_default());
        let theirs = theirs.filter(|declaration| name_of(declaration).is_some_and(|name| names.insert(name)));
        let declarations: Vec<_> = own.iter().chain(theirs).cloned().collect();
        if self.deployment.is_none() && !self.exports.is_empty() {
            self.deployment = self.name_in(document);
        }
        self.take_from_exports(document, &declarations, !matches!(declared, Declared::Generate), faults);
        let generated = match declared {
            Declared::Generate => faults.keep(self.fill_store(&declarations)),
            Declared::StandIn | Declared::Compared(_) => None,
        };
        // After a failure to fill the store, stand-ins keep every other variable from being reported as missing.
        let earlier = if let Declared::Compared(earlier) = declared { Some(earlier) } else { None };
        let generator = generated.is_none().then_some(Generator::StandIns { marks_keys: earlier.is_some() });
        let filled = std::mem::take(&mut self.filled);
        let mut substituter = Substituter::new(self, &declarations, generator);
        substituter.earlier = earlier;
        substituter.filled = filled;
        let has_value = substituter.resolve_declared();
        if let Data::Map(entries) = &mut document.data
            && let Some(Node { data: Data::List(list), .. }) = entries.get_mut("variables")
        {
            let mut has_value = has_value.into_iter();
            list.retain(|_| has_value.next() != Some(true));
        }
        substituter.fill(document);
        let Substituter { faults: found, generated: stand_ins, mut recipes, found: substitution, filled, .. } =
            substituter;
        self.filled = filled;
        faults.extend(found.distinct());
        for (name, value) in stand_ins {
            if let Some(recipe) = recipes.remove(&name) {
                self.stand_ins.0.insert(name.clone(), StandIn { recipe, value: value.clone() });
            }
            // A later document, such as a runtime config, may use what this one declares.
            self.given.insert(name, value);
        }
        Substitution { generated: generated.unwrap_or_default(), ..substitution }
    }

    /// New values for the variables that `declarations` list, which are saved nowhere.
    pub fn throwaway(declarations: &[Node]) -> Result<Self> {
        let none = Self::default();
        let (_, rehearsal) = none.generate(declarations, Generator::rehearsal())?;
        let (given, _) = none.generate(declarations, rehearsal.prepared()?)?;
        Ok(Self { given, ..none })
    }

    /// Replaces the placeholders that have values, in a part of a document.
    pub fn fill(&self, node: &mut Node, faults: &mut Faults) {
        let mut substituter = Substituter::new(self, &[], None);
        substituter.fill(node);
        faults.extend(substituter.faults);
    }

    /// The document's `name`, with the values that are known so far.
    fn name_in(&self, document: &Node) -> Option<String> {
        let mut name = document.get("name")?.clone();
        Substituter::new(self, &[], None).fill(&mut name);
        name.text().map(str::to_owned)
    }

    /// Generates what the store lacks. A rehearsal comes first: it finds faults before any time is spent, and tells
    /// which keys are needed, so that they can be made in parallel.
    fn fill_store(&mut self, declarations: &[Node]) -> Result<usize> {
        if self.store.is_none() {
            return Ok(0);
        }
        let (rehearsed, rehearsal) = self.generate(declarations, Generator::rehearsal())?;
        if rehearsed.is_empty() {
            return Ok(0);
        }
        let _lock = self.store.as_mut().map(|store| store.lock()).transpose()?;
        let (generated, _) = self.generate(declarations, rehearsal.prepared()?)?;
        let count = generated.len();
        // Another run may have made them all in the meantime.
        if let Some(store) = &mut self.store
            && count > 0
        {
            store.add(generated)?;
        }
        Ok(count)
    }

    fn generate(&self, declarations: &[Node], generator: Generator) -> Result<(IndexMap<String, Node>, Generator)> {
        let mut substituter = Substituter::new(self, declarations, Some(generator));
        substituter.resolve_declared();
        substituter.faults.or((substituter.generated, substituter.generator.unwrap_or_else(Generator::rehearsal)))
    }
}
