//! Compares JSON and YAML by key, so that layout and order do not bury what changed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::time::Instant;

use similar::{Algorithm, capture_diff_slices_deadline};

use super::lines::{self, Form, Line, Part};
use crate::fault::Position;
use crate::yaml::{self, Data, Mapping, Node};

/// One step of the way to a value.
#[derive(Clone)]
pub(super) enum Step {
    Key(Node),
    Index(usize),
}

/// Whether a file is named as JSON or YAML, or is JSON whatever its name.
pub(super) fn is_data(path: &str, text: &str) -> bool {
    [".json", ".yml", ".yaml"].iter().any(|ending| path.ends_with(ending))
        || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// A map or a list. Several documents count as a list of them.
pub(super) fn parse(text: &str) -> Option<Node> {
    let mut documents = yaml::parse_all(text.as_bytes(), &Position::default()).ok()?;
    let root = if documents.len() > 1 { Node::list(documents, &Position::default()) } else { documents.pop()? };
    root.scalar().is_none().then_some(root)
}

pub(super) fn follow<'n>(root: &'n Node, path: &[Step]) -> Option<&'n Node> {
    path.iter().try_fold(root, |node, step| match step {
        Step::Key(key) => node.as_map()?.under(key),
        Step::Index(index) => node.as_list()?.get(*index),
    })
}

/// An edit for each value that differs.
pub(super) fn changed(old: &Node, new: &Node, deadline: Instant) -> Vec<Part> {
    let mut walk = Walk { old_path: Vec::new(), new_path: Vec::new(), deadline, parts: Vec::new() };
    walk.compare(Some(old), Some(new));
    walk.parts
}

/// The two paths differ in the indexes of items that have moved.
struct Walk {
    old_path: Vec<Step>,
    new_path: Vec<Step>,
    deadline: Instant,
    parts: Vec<Part>,
}

impl Walk {
    fn compare(&mut self, old: Option<&Node>, new: Option<&Node>) {
        match (old.map(|node| &node.data), new.map(|node| &node.data)) {
            (Some(Data::Map(old)), Some(Data::Map(new))) => self.compare_maps(old, new),
            (Some(Data::List(old)), Some(Data::List(new))) => self.compare_lists(old, new),
            _ => match old.and_then(written).zip(new.and_then(written)) {
                Some((old, new)) if old == new => {}
                Some(((old, true), (new, true))) if old.contains('\n') && new.contains('\n') => {
                    self.compare_texts(old, new)
                }
                texts => {
                    let looks_alike = texts.is_some_and(|((old, _), (new, _))| old == new);
                    let (mut removed, mut added) = (Vec::new(), Vec::new());
                    old.into_iter().for_each(|old| flatten(old, looks_alike, &mut self.old_path, &mut removed));
                    new.into_iter().for_each(|new| flatten(new, looks_alike, &mut self.new_path, &mut added));
                    self.parts.push(Part::Edit { removed, added });
                }
            },
        }
    }

    fn descend(&mut self, (old_step, old): (Step, Option<&Node>), (new_step, new): (Step, Option<&Node>)) {
        self.old_path.push(old_step);
        self.new_path.push(new_step);
        self.compare(old, new);
        self.old_path.pop();
        self.new_path.pop();
    }

    fn compare_maps(&mut self, old: &Mapping, new: &Mapping) {
        let added = new.iter().filter(|(key, _)| old.under(key).is_none());
        for (key, _) in old.iter().chain(added) {
            self.descend((Step::Key(key.clone()), old.under(key)), (Step::Key(key.clone()), new.under(key)));
        }
    }

    /// Items are lined up by their `name` if they have one, and otherwise by all that they hold.
    fn compare_lists(&mut self, old: &[Node], new: &[Node]) {
        let identity = |item: &Node| digest(item.get("name").unwrap_or(item));
        let [before, after] = [old, new].map(|items| items.iter().map(identity).collect::<Vec<_>>());
        for operation in capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(self.deadline)) {
            let (olds, news) = (operation.old_range(), operation.new_range());
            for offset in 0..olds.len().max(news.len()) {
                self.descend(
                    (Step::Index(olds.start + offset), old[olds.clone()].get(offset)),
                    (Step::Index(news.start + offset), new[news.clone()].get(offset)),
                );
            }
        }
    }

    fn compare_texts(&mut self, old: &str, new: &str) {
        for part in lines::changed(old, new, 0, self.deadline) {
            if let Part::Edit { removed, added } = part {
                self.parts.push(Part::Edit {
                    removed: within(removed, &self.old_path),
                    added: within(added, &self.new_path),
                });
            }
        }
    }
}

/// The lines of the value at `path`.
fn within(lines: Vec<Line>, path: &[Step]) -> Vec<Line> {
    lines.into_iter().map(|line| Line { path: path.to_vec(), form: Form::Continued, ..line }).collect()
}

/// A scalar's text, and whether it is a string. Numbers go by their text, since programs read them in many ways.
fn written(node: &Node) -> Option<(&str, bool)> {
    node.scalar().map(|scalar| if node.is_null() { ("null", false) } else { (&*scalar.text, node.as_str().is_some()) })
}

/// The same for two values that differ only in the order of their keys.
fn digest(node: &Node) -> u64 {
    fn hash(value: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
    }
    match &node.data {
        Data::Scalar(_) => hash(written(node)),
        Data::List(items) => hash(items.iter().map(digest).collect::<Vec<_>>()),
        Data::Map(entries) => {
            entries.iter().map(|(key, value)| hash((digest(key), digest(value)))).fold(0, u64::wrapping_add)
        }
    }
}

/// Adds a line for each scalar within `node`, or for each line of one.
fn flatten(node: &Node, quotes_strings: bool, path: &mut Vec<Step>, lines: &mut Vec<Line>) {
    let children: Vec<_> = match &node.data {
        Data::List(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
        Data::Map(entries) => entries.iter().map(|(key, value)| (Step::Key(key.clone()), value)).collect(),
        Data::Scalar(_) => Vec::new(),
    };
    let line = |text: &str, form| Line { path: path.clone(), offset: 0, text: text.to_owned(), form };
    match written(node) {
        Some(("", _)) => lines.push(line("\"\"", Form::Empty)),
        Some(("null", false)) => lines.push(line("null", Form::Empty)),
        Some((text, _)) if text.contains('\n') => lines.extend(within(lines::split(text), path)),
        Some((text, true)) if quotes_strings => lines.push(line(text, Form::Quoted)),
        Some((text, _)) => lines.push(line(text, Form::Plain)),
        None if children.is_empty() => lines.push(line(if node.as_map().is_some() { "{}" } else { "[]" }, Form::Empty)),
        None => {}
    }
    for (step, child) in children {
        path.push(step);
        flatten(child, false, path, lines);
        path.pop();
    }
}
