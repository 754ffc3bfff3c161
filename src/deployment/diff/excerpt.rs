//! What a reader is shown of each changed file of one job.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::keys::{self, Step};
use super::layout::{self, MaskedLine};
use super::lines::{self, Form, Line, Part};
use super::mask::{InstanceWords, Mask};
use super::pair::{ChangedFile, ChangedJob};
use super::provenance::Provenance;
use super::secrets::{Redaction, Secrecy};
use crate::job::Renderer;

const CONTEXT_LINES: usize = 2;

/// After this long the search for the shortest diff of a file settles for a longer one.
const SEARCH_TIME: Duration = Duration::from_secs(1);

const OLD: usize = 0;
const NEW: usize = 1;

/// With nothing to hide, it has no mask.
pub(super) struct Excerpts<'d>(Option<(Mask<'d>, [Provenance<'d>; 2])>);

impl<'d> Excerpts<'d> {
    pub fn new(job: &ChangedJob<'d>, words: &'d InstanceWords, secrecy: Secrecy, renderer: &'d Renderer) -> Self {
        if secrecy.redaction == Redaction::Nothing {
            return Self(None);
        }
        let inputs = secrecy.sort(job.old, job.new);
        let mask = Mask::new([job.old, job.new], &inputs, words);
        let [old, new] = inputs;
        Self(Some((mask, [Provenance::new(job.old, old, renderer), Provenance::new(job.new, new, renderer)])))
    }

    pub fn of(&mut self, file: &ChangedFile) -> Vec<String> {
        let [Ok(old), Ok(new)] =
            [&file.old, &file.new].map(|bytes| str::from_utf8(bytes.as_deref().unwrap_or_default()))
        else {
            return vec!["(not text)".to_owned()];
        };
        let deadline = Instant::now() + SEARCH_TIME;
        let by_line = || lines::changed(old, new, CONTEXT_LINES, deadline);
        let parts = match self.by_key(&file.path, [old, new], deadline) {
            Some(parts) if parts.is_empty() => {
                let remark = Part::Remark("(only its layout, order or comments change)".to_owned());
                std::iter::once(remark).chain(by_line()).collect()
            }
            Some(parts) => parts,
            None => by_line(),
        };
        let (mut page, deadline) = (Page::default(), Instant::now() + SEARCH_TIME);
        for part in parts {
            match part {
                Part::Remark(remark) => page.lines.push(remark),
                Part::Context(line) => {
                    let line = self.masked(&file.path, NEW, line);
                    page.add(' ', &line, layout::as_context(&line));
                }
                Part::Edit { removed, added } => {
                    let removed: Vec<_> = removed.into_iter().map(|line| self.masked(&file.path, OLD, line)).collect();
                    let added: Vec<_> = added.into_iter().map(|line| self.masked(&file.path, NEW, line)).collect();
                    page.add_edit(&removed, &added, deadline);
                }
            }
        }
        page.lines
    }

    /// None unless both are maps or both are lists, and parsing them loses track of no secret.
    fn by_key(&self, path: &str, texts: [&str; 2], deadline: Instant) -> Option<Vec<Part>> {
        let [old, new] = texts.map(|text| {
            let root = keys::is_data(path, text).then(|| keys::parse(text))??;
            let is_split = self.0.as_ref().is_some_and(|(mask, _)| mask.is_split_by_parsing(text, &root));
            (!is_split).then_some(root)
        });
        let (old, new) = old.zip(new).filter(|(old, new)| old.as_map().is_some() == new.as_map().is_some())?;
        Some(keys::changed(&old, &new, deadline))
    }

    fn masked(&mut self, path: &str, state: usize, line: Line) -> MaskedLine {
        let mut hidden = vec![false; line.text.len()];
        if let Some((mask, provenance)) = self.0.as_mut().filter(|_| line.form != Form::Empty) {
            let secrets = mask.secrets_in(&line.text, |range| provenance[state].is_unsupplied(path, &line, range));
            hidden = mask.hidden_bytes(&line.text, &secrets, &[]);
            let defaults = provenance[state].defaults_in(path, &line, &hidden);
            if !defaults.is_empty() {
                hidden = mask.hidden_bytes(&line.text, &secrets, &defaults);
            }
        }
        let mut label = self.label(path, state, &line);
        if !line.path.is_empty() {
            label += if line.form == Form::Continued { " | " } else { ": " };
        }
        if line.form == Form::Quoted {
            let hidden = [&[false], &hidden[..], &[false]].concat();
            return MaskedLine { label, text: format!("\"{}\"", line.text), hidden };
        }
        MaskedLine { label, text: line.text, hidden }
    }

    /// Such as `processes[0].env.PORT`. A key may be a secret too.
    fn label(&mut self, path: &str, state: usize, line: &Line) -> String {
        let mut label = String::new();
        for (depth, step) in line.path.iter().enumerate() {
            let text = match step {
                Step::Key(key) => key.key_text().to_owned(),
                Step::Index(index) => {
                    label += &format!("[{index}]");
                    continue;
                }
            };
            let mut hidden = vec![false; text.len()];
            if let Some((mask, provenance)) = &mut self.0 {
                let is_unsupplied =
                    |at: &Range<usize>| provenance[state].is_unsupplied_key(path, line, depth, &text[at.clone()]);
                hidden = mask.hidden_bytes(&text, &mask.secrets_in(&text, is_unsupplied), &[]);
            }
            let separator = if depth == 0 { "" } else { "." };
            label += &MaskedLine { label: separator.to_owned(), text, hidden }.shown();
        }
        label
    }
}

#[derive(Default)]
struct Page {
    lines: Vec<String>,
}

impl Page {
    fn add(&mut self, sign: char, line: &MaskedLine, shown: String) {
        let lines = layout::wrapped(sign, &shown);
        // The lines of a masked certificate say no more than one of them does.
        if !line.is_all_hidden() || !self.lines.ends_with(&lines) {
            self.lines.extend(lines);
        }
    }

    fn add_edit(&mut self, removed: &[MaskedLine], added: &[MaskedLine], deadline: Instant) {
        let pairs = removed.iter().zip(added).map(|(old, new)| layout::side_by_side(old, new, deadline));
        let (mut before, mut after): (Vec<_>, Vec<_>) = pairs.map(<(_, _)>::from).unzip();
        before.extend(removed.iter().skip(added.len()).map(MaskedLine::shown));
        after.extend(added.iter().skip(removed.len()).map(MaskedLine::shown));
        removed.iter().zip(before).for_each(|(line, shown)| self.add('-', line, shown));
        added.iter().zip(after).for_each(|(line, shown)| self.add('+', line, shown));
    }
}
