//! The lines that differ between two texts, each with where it is.

use std::ops::Range;
use std::time::Instant;

use similar::{DiffTag, TextDiff};

use super::keys::{self, Step};
use crate::yaml::Node;

const ENDINGS: [char; 2] = ['\n', '\r'];

/// One line of a file, or of a value within a file.
#[derive(Clone)]
pub(super) struct Line {
    /// The way to the value. It is empty if the file is compared as text.
    pub path: Vec<Step>,
    /// Where it starts, within the file or the value.
    pub offset: usize,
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
    Text(String),
    Data(Node),
}

impl Document {
    pub fn read_like(line: &Line, content: &[u8]) -> Option<Self> {
        let text = str::from_utf8(content).ok()?;
        if line.path.is_empty() {
            return Some(Self::Text(text.to_owned()));
        }
        keys::parse(text).map(Self::Data)
    }

    /// Whether a line of the same length starts where `line` does, and has `piece` at `range`.
    pub fn has_at(&self, line: &Line, range: &Range<usize>, piece: &str) -> bool {
        let whole = match self {
            Self::Text(text) => Some(text.as_str()),
            Self::Data(root) => keys::follow(root, &line.path).and_then(Node::text),
        };
        let Some((before, rest)) = whole.and_then(|whole| whole.split_at_checked(line.offset)) else { return false };
        let Some((text, after)) = rest.split_at_checked(line.text.len()) else { return false };
        let is_line = (before.is_empty() || before.ends_with('\n')) && (after.is_empty() || after.starts_with(ENDINGS));
        is_line && text.get(range.clone()) == Some(piece)
    }

    pub fn has(&self, path: &[Step]) -> bool {
        matches!(self, Self::Data(root) if keys::follow(root, path).is_some())
    }
}

/// The lines of a file or a value, with no path yet.
pub(super) fn split(text: &str) -> Vec<Line> {
    let mut next = 0;
    let line = |written: &str| {
        let offset = next;
        next += written.len();
        Line { path: Vec::new(), offset, text: written.trim_end_matches(ENDINGS).to_owned(), form: Form::Plain }
    };
    text.split_inclusive('\n').map(line).collect()
}

/// The hunks of a unified diff. Past the `deadline`, the search for the shortest settles for a longer one.
pub(super) fn changed(old: &str, new: &str, context: usize, deadline: Instant) -> Vec<Part> {
    let [before, after] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().deadline(deadline).diff_slices(&before, &after);
    let (old, new) = (split(old), split(new));
    let mut parts = Vec::new();
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        parts.push(Part::Remark(hunk.header().to_string()));
        for (tag, before, after) in hunk.ops().iter().map(|operation| operation.as_tag_tuple()) {
            match tag {
                DiffTag::Equal => parts.extend(new[after].iter().cloned().map(Part::Context)),
                _ => parts.push(Part::Edit { removed: old[before].to_vec(), added: new[after].to_vec() }),
            }
        }
    }
    parts
}
