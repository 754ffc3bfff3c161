//! Which variables a document used, and which it lacked.

use std::collections::{HashMap, HashSet};

use super::substituter::name_of;
use super::variables::Variables;
use crate::fault::{Fault, Faults, Kind, Position};
use crate::yaml::Node;

/// How many names a missing one is compared with, in search of a misspelling.
pub(super) const MOST_SUGGESTIONS_TRIED: usize = 300;

/// What substitution found.
#[derive(Default)]
pub struct Substitution {
    /// Each placeholder left in the document: the variable's name, and where it is.
    pub(super) unresolved: Vec<(String, Position)>,
    /// Each declared variable that is still without a value, and where it is declared.
    pub(super) undefined: Vec<(String, Position)>,
    /// Each placeholder that got a stand-in which the user did not ask for.
    pub(super) assumed: Vec<(String, Position)>,
    /// Where a stand-in may be of the wrong type.
    pub(super) untyped: Vec<Position>,
    /// The variables with no value that are used where no stand-in will do.
    pub(super) structural: HashSet<String>,
    pub(super) used: HashSet<String>,
    /// How many variables were added to the store.
    pub generated: usize,
}

/// A variable that was given, and that a document declares or uses.
pub struct UsedVariable {
    pub name: String,
    pub value: Node,
    /// The variable that its declaration names as its CA.
    pub authority: Option<String>,
}

impl Substitution {
    /// `declarations` are the document's, from before the substitution.
    pub fn used(&self, variables: &Variables, declarations: &[Node]) -> Vec<UsedVariable> {
        let authority = |one| Some((name_of(one)?, Node::get(one, "options")?.get("ca")?.text()?));
        let authorities: HashMap<_, _> = declarations.iter().filter_map(authority).collect();
        // Of two values with one name, the first is the one that counts.
        let mut seen = HashSet::new();
        let given = variables.iter().filter(|(name, _)| !variables.stand_ins.0.contains_key(*name));
        let used = given.filter(|(name, _)| self.used.contains(*name) && seen.insert(*name));
        used.map(|(name, value)| UsedVariable {
            name: name.to_owned(),
            value: value.clone(),
            authority: authorities.get(name).map(|authority| (*authority).to_owned()),
        })
        .collect()
    }

    /// An error for each variable that the document uses and that has no value, or a warning if it got a stand-in.
    pub fn unresolved(&self, variables: &Variables) -> Faults {
        let assumed = self.assumed.iter().filter(|(name, _)| !self.structural.contains(name));
        let warnings = self.report(assumed, variables).map(|fault| {
            let message = format!("{}, so a stand-in takes its place", fault.message);
            Fault { message, ..fault }.into_warning()
        });
        self.report(&self.unresolved, variables).into_iter().chain(warnings).collect()
    }

    /// As [`Self::unresolved`], with declared variables that nothing uses, as `--var-errs` counts them.
    pub fn missing(&self, variables: &Variables) -> Faults {
        self.report(self.unresolved.iter().chain(&self.undefined), variables)
    }

    /// The places where a placeholder is left, or text that may be no better.
    pub fn gaps(&self) -> impl Iterator<Item = &Position> {
        self.unresolved.iter().map(|(_, at)| at).chain(&self.untyped)
    }

    /// An error for each variable that has a value and that the document does not mention.
    pub fn unused(&self, variables: &Variables) -> Faults {
        let unused = variables.iter().filter(|(name, _)| !self.used.contains(*name));
        unused.map(|(name, value)| Fault::new(format!("variable '{name}' is not used")).at(&value.at)).collect()
    }

    fn report<'a>(&self, uses: impl IntoIterator<Item = &'a (String, Position)>, variables: &Variables) -> Faults {
        let declared: HashSet<_> = self.undefined.iter().map(|(name, _)| name).collect();
        let spare = variables.iter().map(|(name, _)| name).filter(|name| !self.used.contains(*name));
        let spare: Vec<_> = spare.take(MOST_SUGGESTIONS_TRIED).collect();
        let mut seen = HashSet::new();
        let fault = |(name, at): &(String, Position)| {
            let kind = if declared.contains(name) {
                Kind::UngeneratedVariable
            } else if self.structural.contains(name) {
                Kind::StructuralVariable(name.as_str().into())
            } else {
                Kind::UndefinedVariable(name.as_str().into())
            };
            Fault::new(format!("variable '{name}' has no value")).at(at).kind(kind).suggesting(name, &spare)
        };
        uses.into_iter().filter(|(name, _)| seen.insert(name)).map(fault).collect()
    }
}
