//! Replaces `((variables))` in a document, generating those that it declares.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::generate::Generator;
use super::stand_ins::{Recipe, StandIn, StandIns};
use super::variables::Variables;
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::go::Typed;
use crate::yaml::{Data, MAX_DEPTH, Node, Placeholder, placeholders};

/// How much variables may add to a document, in values. Every 64 bytes of text count as one more.
const MAX_ADDED_VALUES: usize = 2_000_000;

/// How many unused variables each missing one is compared with, in search of a misspelling.
const MOST_SUGGESTIONS_TRIED: usize = 300;

/// What becomes of a variable that is declared under `variables:` and has no value.
#[derive(Clone, Copy)]
pub enum Declared<'a> {
    /// It is generated and saved if there is a vars store, and is missing otherwise.
    Generate,
    /// It gets a throwaway value of the right type, and nothing is saved.
    StandIn,
    /// It keeps its stand-in from an earlier state if a config server would keep the value, or else gets one that is
    /// like no other.
    Compared(&'a StandIns),
}

/// What substitution found.
#[derive(Default)]
pub struct Substitution {
    /// Each placeholder left in the document: the variable's name, and where it is.
    unresolved: Vec<(String, Position)>,
    /// Each declared variable that is still without a value, and where it is declared.
    undefined: Vec<(String, Position)>,
    used: HashSet<String>,
    /// How many variables were added to the store.
    pub generated: usize,
}

impl Substitution {
    /// An error for each variable that the document uses and that has no value.
    pub fn unresolved(&self, variables: &Variables) -> Faults {
        self.report(&self.unresolved, variables)
    }

    /// As [`Self::unresolved`], with declared variables that nothing uses, as `--var-errs` counts them.
    pub fn missing(&self, variables: &Variables) -> Faults {
        self.report(self.unresolved.iter().chain(&self.undefined), variables)
    }

    /// The places where a placeholder is left.
    pub fn gaps(&self) -> impl Iterator<Item = &Position> {
        self.unresolved.iter().map(|(_, at)| at)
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
            let help = if declared.contains(name) {
                "it is declared under 'variables', so --vars-store can generate it".to_owned()
            } else {
                format!("give it with -v {name}=VALUE or in a vars file (-l)")
            };
            Fault::new(format!("variable '{name}' has no value")).at(at).help(help).suggesting(name, &spare)
        };
        uses.into_iter().filter(|(name, _)| seen.insert(name)).map(fault).collect()
    }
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
        let generated = match declared {
            Declared::Generate => faults.keep(self.fill_store(&declarations)),
            Declared::StandIn | Declared::Compared(_) => None,
        };
        // After a failure to fill the store, stand-ins keep every other variable from being reported as missing.
        let earlier = if let Declared::Compared(earlier) = declared { Some(earlier) } else { None };
        let generator = generated.is_none().then_some(Generator::StandIns { marks_keys: earlier.is_some() });
        let mut substituter = Substituter { earlier, ..Substituter::new(self, &declarations, generator) };
        let has_value = substituter.resolve_declared();
        if let Data::Map(entries) = &mut document.data
            && let Some(Node { data: Data::List(list), .. }) = entries.get_mut("variables")
        {
            let mut has_value = has_value.into_iter();
            list.retain(|_| has_value.next() != Some(true));
        }
        substituter.fill(document);
        let Substituter { faults: found, generated: stand_ins, mut recipes, found: substitution, .. } = substituter;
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// Its options are being filled in.
    Pending,
    Ready,
    Missing,
    /// It cannot be generated, and a fault says why.
    Failed,
}

struct Substituter<'a> {
    variables: &'a Variables,
    declarations: &'a [Node],
    declared: HashMap<&'a str, &'a Node>,
    generator: Option<Generator>,
    generated: IndexMap<String, Node>,
    /// What each of those was made from.
    recipes: HashMap<String, Recipe>,
    earlier: Option<&'a StandIns>,
    states: HashMap<&'a str, Standing>,
    depth: usize,
    added_values: usize,
    /// How many placeholders have been left in place so far.
    left: usize,
    found: Substitution,
    faults: Faults,
}

impl<'a> Substituter<'a> {
    fn new(variables: &'a Variables, declarations: &'a [Node], generator: Option<Generator>) -> Self {
        let named = declarations.iter().rev().filter_map(|node| Some((name_of(node)?, node)));
        Self {
            variables,
            declarations,
            declared: named.collect(),
            generator,
            generated: IndexMap::new(),
            recipes: HashMap::new(),
            earlier: None,
            states: HashMap::new(),
            depth: 0,
            added_values: 0,
            left: 0,
            found: Substitution::default(),
            faults: Faults::new(),
        }
    }

    /// Goes through the declarations in order, and says of each whether it has a value.
    fn resolve_declared(&mut self) -> Vec<bool> {
        let declarations = self.declarations;
        let resolve = |declaration: &Node| {
            let Some(name) = self.faults.keep(declaration.text_at("name", "a variable")) else { return false };
            let (state, first) = (self.resolve(name), self.declared[name]);
            if state == Standing::Missing {
                self.found.undefined.push((name.to_owned(), declaration.at.clone()));
            } else if !std::ptr::eq(first, declaration) {
                let fault = Fault::new(format!("variable '{name}' is declared twice")).at(&declaration.at);
                self.faults.push(fault.note(format!("it is first declared at {}", first.at)));
            }
            state == Standing::Ready
        };
        declarations.iter().map(resolve).collect()
    }

    fn value(&self, name: &str) -> Option<&Node> {
        self.variables.get(name).or_else(|| self.generated.get(name))
    }

    fn resolve(&mut self, name: &str) -> Standing {
        if !self.found.used.contains(name) {
            self.found.used.insert(name.to_owned());
        }
        let Some((&name, &declaration)) = self.declared.get_key_value(name) else {
            return if self.value(name).is_some() { Standing::Ready } else { Standing::Missing };
        };
        let cause = match self.states.get(name) {
            Some(Standing::Pending) => "depend on the variable itself".to_owned(),
            Some(state) => return *state,
            None if self.depth == MAX_DEPTH => format!("are reached through over {MAX_DEPTH} other variables"),
            None => {
                self.states.insert(name, Standing::Pending);
                self.depth += 1;
                let state = self.define(name, declaration);
                self.depth -= 1;
                self.states.insert(name, state);
                return state;
            }
        };
        self.faults.push(Fault::new(format!("the options of variable '{name}' {cause}")).at(&declaration.at));
        Standing::Failed
    }

    fn define(&mut self, name: &str, declaration: &Node) -> Standing {
        let mut options = declaration.get("options").cloned().unwrap_or_default();
        let left_before = self.left;
        self.fill(&mut options);
        // As in bosh, a variable whose options lack a value counts as missing even if it was given one.
        if self.left > left_before && !self.generator.as_ref().is_some_and(Generator::makes_stand_ins) {
            return Standing::Missing;
        }
        if self.value(name).is_some() {
            return Standing::Ready;
        }
        let authority = options.get("ca").and_then(Node::text).and_then(|ca| self.value(ca)).cloned();
        let (Some(generator), Some(kind)) = (&mut self.generator, declaration.get("type")) else {
            return Standing::Missing;
        };
        let recipe = Recipe { kind: kind.clone(), options, authority, consumes: declaration.get("consumes").cloned() };
        let value = match self.earlier.and_then(|earlier| earlier.0.get(name)) {
            Some(earlier) if earlier.is_kept(declaration, &recipe, self.variables.converges) => {
                Ok(Some(earlier.value.clone()))
            }
            Some(_) => generator.generate(&format!("{name}, renewed"), &recipe),
            None => generator.generate(name, &recipe),
        };
        match value {
            Ok(None) => Standing::Missing,
            Ok(Some(value)) => {
                self.generated.insert(name.to_owned(), value);
                self.recipes.insert(name.to_owned(), recipe);
                Standing::Ready
            }
            Err(faults) => {
                self.faults.extend(faults.map(|fault| Fault {
                    message: format!("cannot generate variable '{name}': {}", fault.message),
                    position: fault.position.clone().or_else(|| Some(declaration.at.clone())),
                    ..fault
                }));
                Standing::Failed
            }
        }
    }

    fn fill(&mut self, node: &mut Node) {
        match &mut node.data {
            Data::List(items) => items.iter_mut().for_each(|item| self.fill(item)),
            Data::Map(entries) => {
                entries.values_mut().for_each(|value| self.fill(value));
                if entries.iter().any(|(key, _)| key.key_text().contains("((")) {
                    *entries = std::mem::take(entries).into_iter().map(|(key, value)| (self.key(key), value)).collect();
                }
            }
            Data::Scalar(scalar) if scalar.text.contains("((") => {
                let text = scalar.text.clone();
                node.data = self.filled_text(&text, &node.at);
            }
            Data::Scalar(_) => {}
        }
    }

    fn key(&mut self, written: Node) -> Node {
        let mut key = written.clone();
        self.fill(&mut key);
        if key.scalar().is_none() {
            self.faults.extend(key.must_be(&format!("the map key {}", written.key_text()), "a scalar"));
            return written;
        }
        key
    }

    fn filled_text(&mut self, text: &str, at: &Position) -> Data {
        let (mut filled, mut copied) = (String::new(), 0);
        for Placeholder { reference, span, spaced } in placeholders(text) {
            let Some(value) = self.referent(reference, at) else {
                self.left += 1;
                continue;
            };
            let piece = match value.typed() {
                _ if span.len() == text.len() => return value.data,
                Some(Typed::Text(piece)) => piece.to_owned(),
                Some(Typed::Int(number)) => number.to_string(),
                other => {
                    let kind = if let Some(Typed::Float(_)) = other { "a decimal number" } else { value.type_name() };
                    let fault = Fault::new(format!("variable '{reference}' is {kind}, so it cannot be part of text"));
                    self.faults.push(fault.at(at).help("only strings and integers can: put the value in quotes"));
                    continue;
                }
            };
            if !spaced {
                filled.extend([&text[copied..span.start], &piece]);
                copied = span.end;
            }
        }
        Node::string(filled + &text[copied..], at).data
    }

    /// The value that `name` or `name.key.0` refers to.
    fn referent(&mut self, reference: &str, at: &Position) -> Option<Node> {
        let (name, parts) = reference.split_once('.').map_or((reference, None), |(name, rest)| (name, Some(rest)));
        match self.resolve(name) {
            Standing::Ready if self.added_values <= MAX_ADDED_VALUES => {}
            Standing::Missing => {
                self.found.unresolved.push((name.to_owned(), at.clone()));
                return None;
            }
            _ => return None,
        }
        let mut parts = parts.into_iter().flat_map(|parts| parts.split(['.', '/']));
        let value = parts.try_fold(self.value(name)?, |value, part| member(value, part, reference, at)).cloned();
        let value = self.faults.keep(value)?;
        self.added_values += size(&value);
        if self.added_values > MAX_ADDED_VALUES {
            let message = format!("variables add more than the limit of {MAX_ADDED_VALUES} values to the document");
            self.faults.push(Fault::new(message).at(at));
        }
        Some(value)
    }
}

fn name_of(declaration: &Node) -> Option<&str> {
    declaration.get("name")?.text()
}

fn member<'n>(value: &'n Node, part: &str, reference: &str, at: &Position) -> Result<&'n Node> {
    let found = match &value.data {
        Data::Map(entries) => entries.get(part),
        Data::List(items) => part.parse().ok().and_then(|index: isize| {
            items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() })
        }),
        Data::Scalar(_) => None,
    };
    found.ok_or_else(|| {
        let keys = value.as_map().into_iter().flat_map(|entries| entries.iter()).map(|(key, _)| key.key_text());
        let fault = Fault::new(format!("cannot follow (({reference})): there is no '{part}' in {}", value.type_name()));
        fault
            .at(at)
            .note(format!("the value is at {}", value.at))
            .suggesting(part, keys.take(MOST_SUGGESTIONS_TRIED))
            .into()
    })
}

/// How many values a node holds. Every 64 bytes of text count as one more.
pub(super) fn size(node: &Node) -> usize {
    1 + match &node.data {
        Data::Scalar(scalar) => scalar.text.len() / 64,
        Data::List(items) => items.iter().map(size).sum(),
        Data::Map(entries) => entries.iter().map(|(key, value)| size(key) + size(value)).sum(),
    }
}
