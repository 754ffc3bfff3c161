//! Finds where a piece of a rendered file comes from, when it is the same text as a secret.
//!
//! A default, or a word of the template, must not be masked for that: it would tell a reader what the secret is. The
//! text alone cannot tell them apart, so the job is rendered again with one or the other slightly altered.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::lines::{Document, Line};
use super::mask::{finder, pieces};
use super::secrets::SortedInputs;
use crate::deployment::unit::Unit;
use crate::job::{Inputs, RenderedFile, Renderer};
use crate::yaml::{Value, ruby_float};

/// How many more times one job is rendered in one state. Whatever is still in doubt then stays masked.
const MOST_TRIALS: usize = 48;

/// For one job in one state.
pub(super) struct Provenance<'d> {
    unit: Unit<'d>,
    renderer: &'d Renderer,
    inputs: SortedInputs<'d>,
    defaults: Option<AhoCorasick>,
    /// By the text that was altered, and where.
    trials: HashMap<(Altered, String), Trial>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Altered {
    InDefaults,
    InSupplied,
}

struct Trial {
    files: Vec<RenderedFile>,
    /// Those that have been looked into, by path.
    documents: HashMap<String, Option<Document>>,
}

impl<'d> Provenance<'d> {
    pub fn new(unit: Unit<'d>, inputs: SortedInputs<'d>, renderer: &'d Renderer) -> Self {
        Self { unit, renderer, defaults: finder(pieces(&inputs.default_texts)), inputs, trials: HashMap::new() }
    }

    /// The `hidden` parts of `line`, in the file at `path`, that change just as a default does.
    pub fn defaults_in(&mut self, path: &str, line: &Line, hidden: &[bool]) -> Vec<Range<usize>> {
        let text = &line.text;
        let found = self.defaults.iter().flat_map(|all| all.find_overlapping_iter(text)).map(|found| found.range());
        let mut suspects: Vec<_> =
            found.filter(|at| stands_apart(text, at) && hidden[at.clone()].contains(&true)).collect();
        suspects.retain(|range| {
            let piece = &text[range.clone()];
            let document = self.document(Altered::InDefaults, piece, path, line);
            document.is_some_and(|document| document.has_at(line, range, &altered(piece)))
        });
        suspects
    }

    /// Whether this part of `line` stays as it is when all that was supplied with that text changes.
    pub fn is_unsupplied(&mut self, path: &str, line: &Line, range: &Range<usize>) -> bool {
        let piece = &line.text[range.clone()];
        self.document(Altered::InSupplied, piece, path, line)
            .is_some_and(|document| document.has_at(line, range, piece))
    }

    /// As [`Self::is_unsupplied`], for a piece of the key at `depth` on the way to `line`.
    pub fn is_unsupplied_key(&mut self, path: &str, line: &Line, depth: usize, piece: &str) -> bool {
        let document = self.document(Altered::InSupplied, piece, path, line);
        document.is_some_and(|document| document.has(&line.path[..=depth]))
    }

    /// The file as it is with `piece` altered, read in the way that `line` was. None if that would prove nothing.
    fn document(&mut self, place: Altered, piece: &str, path: &str, line: &Line) -> Option<&Document> {
        // No spec says which of a manual link's keys are its own, and which were supplied.
        let has_manual_link = !self.unit.bound.resolved.manual.is_empty();
        if altered(piece) == piece || (place == Altered::InSupplied && has_manual_link) {
            return None;
        }
        let key = (place, piece.to_owned());
        if !self.trials.contains_key(&key) && self.trials.len() < MOST_TRIALS {
            let files = self.render_altering(place, piece);
            self.trials.insert(key.clone(), Trial { files, documents: HashMap::new() });
        }
        let Trial { files, documents } = self.trials.get_mut(&key)?;
        let read = || Document::read_like(line, &files.iter().find(|file| file.destination == path)?.content);
        documents.entry(path.to_owned()).or_insert_with(read).as_ref()
    }

    /// Nothing, if a value that holds `piece` cannot be altered.
    fn render_altering(&self, place: Altered, piece: &str) -> Vec<RenderedFile> {
        let (mut properties, mut links) = (self.unit.bound.properties.clone(), self.unit.bound.resolved.links.clone());
        let names = if place == Altered::InDefaults { &self.inputs.defaults } else { &self.inputs.supplied };
        let replacement = altered(piece);
        let alter = |text: &str| match place {
            Altered::InDefaults if !text.lines().any(|line| line.trim() == piece) => text.to_owned(),
            _ => text.replace(piece, &replacement),
        };
        for (link, name) in names {
            let link = link.and_then(|name| links.get_mut(name));
            let Some(value) = link.as_ref().map_or(&properties.values, |link| &link.properties).lookup(name) else {
                continue;
            };
            let Some(changed) = altering(value, &alter) else { return Vec::new() };
            // A link that is copied has to be sent to Ruby again.
            if changed == *value {
                continue;
            }
            let values = link.map_or(&mut properties.values, |link| &mut Arc::make_mut(link).properties);
            if values.store(name, changed).is_err() {
                return Vec::new();
            }
        }
        let inputs = Inputs { properties: &properties, links: &links, spec: &self.unit.spec() };
        self.renderer.render_what_it_can(self.unit.job(), &inputs).0
    }
}

/// Whether it is more than some of the digits of a number, or some of the letters of a word.
fn stands_apart(text: &str, piece: &Range<usize>) -> bool {
    let joins = |at: usize| match (text[..at].chars().next_back(), text[at..].chars().next()) {
        (Some(a), Some(b)) => (a.is_numeric() && b.is_numeric()) || (a.is_alphabetic() && b.is_alphabetic()),
        _ => false,
    };
    !joins(piece.start) && !joins(piece.end)
}

/// `value` with all its text altered, keys included. None if a number would no longer be one.
fn altering(value: &Value, alter: &impl Fn(&str) -> String) -> Option<Value> {
    Some(match value {
        Value::Text(text) => alter(text).into(),
        Value::Symbol(text) => Value::Symbol(alter(text).into()),
        Value::Int(number) => Value::Int(alter(&number.to_string()).parse().ok()?),
        Value::Float(number) => Value::Float(alter(&ruby_float(*number)).parse().ok().filter(|n: &f64| n.is_finite())?),
        Value::List(items) => Value::list(items.iter().map(|item| altering(item, alter)).collect::<Option<Vec<_>>>()?),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, item)| Some((alter(key), altering(item, alter)?)));
            Value::map(entries.collect::<Option<Vec<_>>>()?)
        }
        Value::Null | Value::Bool(_) => value.clone(),
    })
}

/// Text of the same length and shape, whose last letter or digit is a neighbour of what it was.
fn altered(text: &str) -> String {
    let Some(place) = text.rfind(|c: char| c.is_ascii_alphanumeric()) else { return text.to_owned() };
    let neighbour = match text.as_bytes()[place] {
        last @ (b'9' | b'z' | b'Z') => last - 1,
        other => other + 1,
    };
    format!("{}{}{}", &text[..place], char::from(neighbour), &text[place + 1..])
}
