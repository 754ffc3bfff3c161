//! The lines that differ between two texts, each with where it is.

use std::time::Instant;

use similar::{DiffTag, TextDiff};

use super::keys::{self, Step};
use crate::yaml::Node;

/// One line of a file, or of a value within a file.
#[derive(Clone)]
pub(super) struct Line {
    /// The way to the value. It is empty if the file is compared as text.
    pub path: Vec<Step>,
    /// From 0, within the file or the value.
    pub number: usize,
    pub text: String,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// A string that would otherwise look like what it replaces, as `"80"` and `80`.
    Quoted,
    /// One of several lines of a value.
    Continued,
    /// `null`, `""`, `[]` or `{}`, which is no secret.
    Empty,
}

pub(super) enum Part {
    Remark(String),
    /// As the new state has it.
    Context(Line),
    Edit {
        removed: Vec<Line>,
        added: Vec<Line>,
    },
}

/// A file in which a [`Line`] can be looked up.
pub(super) enum Document {
    Text(Vec<String>),
    Data(Node),
}

impl Document {
    pub fn read_like(line: &Line, content: &[u8]) -> Option<Self> {
        let text = str::from_utf8(content).ok()?;
        if line.path.is_empty() {
            return Some(Self::Text(split(text).into_iter().map(|line| without_ending(line).to_owned()).collect()));
        }
        keys::parse(text).map(Self::Data)
    }

    /// What this has in the place of `line`.
    pub fn text_at(&self, line: &Line) -> Option<&str> {
        match self {
            Self::Text(lines) => lines.get(line.number).map(String::as_str),
            Self::Data(root) => keys::follow(root, &line.path)?.scalar()?.text.lines().nth(line.number),
        }
    }
}

fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn without_ending(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

/// The hunks of a unified diff. Past the `deadline`, the search for the shortest settles for a longer one.
pub(super) fn changed(old: &str, new: &str, context: usize, deadline: Instant) -> Vec<Part> {
    let (old, new) = (split(old), split(new));
    let diff = TextDiff::configure().deadline(deadline).diff_slices(&old, &new);
    let lines = |all: &[&str], numbers: std::ops::Range<usize>| -> Vec<_> {
        let line = |number: usize| Line {
            path: Vec::new(),
            number,
            text: without_ending(all[number]).into(),
            form: Form::Plain,
        };
        numbers.map(line).collect()
    };
    let mut parts = Vec::new();
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        parts.push(Part::Remark(hunk.header().to_string()));
        for (tag, before, after) in hunk.ops().iter().map(|operation| operation.as_tag_tuple()) {
            match tag {
                DiffTag::Equal => parts.extend(lines(&new, after).into_iter().map(Part::Context)),
                _ => parts.push(Part::Edit { removed: lines(&old, before), added: lines(&new, after) }),
            }
        }
    }
    parts
}
