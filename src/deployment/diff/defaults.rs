//! Proves that text in a rendered file is a spec's default, where a secret that is the same text would have it masked.
//!
//! The text alone cannot tell them apart, and showing both would give the secret away. So the job is rendered again
//! with the default slightly altered: what changes in just that way is the default.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::lines::{Document, Line};
use super::mask::{finder, pieces};
use super::secrets::SortedInputs;
use crate::deployment::unit::Unit;
use crate::job::{Inputs, Property, RenderedFile, Renderer};
use crate::template::Link;
use crate::yaml::{Value, ruby_float};

/// How many more times one job is rendered in one state. Any further defaults stay masked.
const MOST_TRIALS: usize = 48;

pub(super) struct DefaultFinder<'d> {
    unit: Unit<'d>,
    renderer: &'d Renderer,
    defaults: Vec<(Option<&'d str>, &'d Property)>,
    finder: Option<AhoCorasick>,
    /// By the text that was altered.
    trials: HashMap<String, Trial>,
}

struct Trial {
    files: Vec<RenderedFile>,
    /// Those that have been looked into, by path.
    documents: HashMap<String, Option<Document>>,
}

impl<'d> DefaultFinder<'d> {
    pub fn new(unit: Unit<'d>, SortedInputs { defaults, .. }: SortedInputs<'d>, renderer: &'d Renderer) -> Self {
        let texts: Vec<_> = defaults.iter().flat_map(|(_, property)| property.default.texts()).collect();
        Self { unit, renderer, finder: finder(pieces(&texts)), defaults, trials: HashMap::new() }
    }

    /// The parts of `line`, in the file at `path`, that are `hidden` and come from defaults.
    pub fn find(&mut self, path: &str, line: &Line, hidden: &[bool]) -> Vec<Range<usize>> {
        let text = &line.text;
        let found = self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(text)).map(|found| found.range());
        let suspects: Vec<_> =
            found.filter(|at| stands_apart(text, at) && hidden[at.clone()].contains(&true)).collect();
        let is_default = |range: &Range<usize>| {
            let (piece, expected) = (&text[range.clone()], altered(&text[range.clone()]));
            let Some(document) = self.document(piece, path, line).filter(|_| expected != piece) else { return false };
            document
                .text_at(line)
                .is_some_and(|now| now.len() == text.len() && now.get(range.clone()) == Some(&expected))
        };
        suspects.into_iter().filter(is_default).collect()
    }

    /// The file as it is with `piece` altered, read in the way that `line` was.
    fn document(&mut self, piece: &str, path: &str, line: &Line) -> Option<&Document> {
        if !self.trials.contains_key(piece) && self.trials.len() < MOST_TRIALS {
            self.trials
                .insert(piece.to_owned(), Trial { files: self.render_altering(piece), documents: HashMap::new() });
        }
        let Trial { files, documents } = self.trials.get_mut(piece)?;
        let read = || Document::read_like(line, &files.iter().find(|file| file.destination == path)?.content);
        documents.entry(path.to_owned()).or_insert_with(read).as_ref()
    }

    fn render_altering(&self, piece: &str) -> Vec<RenderedFile> {
        let (mut properties, mut links) = (self.unit.bound.properties.clone(), self.unit.bound.resolved.links.clone());
        for (link, Property { name, .. }) in &self.defaults {
            let alter = |values: &mut Value| {
                let value = values.lookup(name).map(|value| value.map_scalars(&|scalar| altering(piece, scalar)));
                // The property is there already, so nothing is in its way.
                let _ = values.store(name, value.unwrap_or_default());
            };
            match link.and_then(|name| links.get_mut(name)) {
                Some(link) => alter(&mut Arc::<Link>::make_mut(link).properties),
                None => alter(&mut properties.values),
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

/// `scalar`, with each of its lines that is `piece` altered.
fn altering(piece: &str, scalar: &Value) -> Value {
    let alter = |line: &str| if line.trim() == piece { altered(line) } else { line.to_owned() };
    match scalar {
        Value::Text(text) => text.split_inclusive('\n').map(alter).collect::<String>().into(),
        Value::Int(number) => Value::Int(alter(&number.to_string()).parse().unwrap_or(*number)),
        Value::Float(number) => Value::Float(alter(&ruby_float(*number)).parse().unwrap_or(*number)),
        other => other.clone(),
    }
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
