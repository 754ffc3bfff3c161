//! Arranges a difference for reading: totals first, then what many groups share, then what is each one's own.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::folding::Folding;
use crate::cli::deployment::difference::{sentence, verb};
use crate::cli::output::counted;
use crate::deployment::diff::{Action, Aspect, Change, Difference, Reason, Timing};

/// The order of the totals.
const ACTIONS: [Action; 6] =
    [Action::Create, Action::Recreate, Action::Restart, Action::Stop, Action::Delete, Action::MayChange];

/// More properties of one job than this are listed in one sentence.
const MOST_PROPERTIES: usize = 3;

/// How many changed lines of one file are shown, unless all are asked for.
const MOST_LINES: usize = 40;

/// Where sentences and lists of names are broken.
const WIDTH: usize = 116;

pub(super) struct Outline<'d> {
    /// "5 instances to restart, 0 instances unchanged".
    pub totals: String,
    pub outcomes: Vec<Outcome>,
    /// They are numbered from 1.
    pub shared: Vec<Shared<'d>>,
    pub paragraphs: Vec<Paragraph<'d>>,
}

/// All the instances that one thing happens to.
pub(super) struct Outcome {
    pub words: &'static str,
    pub count: usize,
    pub instances: Vec<String>,
}

/// The reasons that the same changes all have.
pub(super) struct Shared<'d> {
    pub instances: Vec<String>,
    pub details: Vec<Detail<'d>>,
}

/// One change.
pub(super) struct Paragraph<'d> {
    /// "web/0-2".
    pub instances: String,
    pub outcome: &'static str,
    /// The numbers of the shared changes that it has.
    pub shared: BTreeSet<usize>,
    pub details: Vec<Detail<'d>>,
}

/// One reason.
pub(super) struct Detail<'d> {
    pub sentence: String,
    pub lines: &'d [String],
    /// What to say of the lines that are left out, if any are.
    pub remainder: Option<String>,
}

impl<'d> Outline<'d> {
    pub fn new(difference: &'d Difference, has_all_lines: bool) -> Self {
        let changes = &difference.changes;
        let folding = Folding::of(changes);
        let (mut folded, mut paragraphs) = (IndexMap::<&[usize], Vec<&Reason>>::new(), Vec::new());
        for (place, change) in changes.iter().enumerate() {
            let (mut own, mut shared) = (Vec::new(), BTreeSet::new());
            for (number, reason) in change.reasons.iter().enumerate() {
                let Some(sharers) = folding.sharers_of(place, number) else {
                    own.push(reason);
                    continue;
                };
                let entry = folded.entry(sharers);
                shared.insert(entry.index() + 1);
                if sharers[0] == place {
                    entry.or_default().push(reason);
                }
            }
            let details = details(&own, (change.indexes.len() > 1).then_some(change), has_all_lines);
            paragraphs.push(Paragraph { instances: instances(change), outcome: outcome(change), shared, details });
        }
        let shared = folded.into_iter().map(|(sharers, reasons)| Shared {
            instances: sharers.iter().map(|place| instances(&changes[*place])).collect(),
            details: details(&reasons, Some(&changes[sharers[0]]), has_all_lines),
        });
        Self { totals: totals(difference), outcomes: outcomes(changes), shared: shared.collect(), paragraphs }
    }
}

/// Where the reasons are those of several instances, the lines are from the first of `sample`.
fn details<'d>(reasons: &[&'d Reason], sample: Option<&Change>, has_all_lines: bool) -> Vec<Detail<'d>> {
    let detail = |reason: &&'d Reason| {
        let mut sentence = sentence(reason);
        if let Some(sample) = sample.filter(|_| !reason.lines.is_empty()) {
            sentence += &format!(" (as on {}/{})", sample.group, sample.indexes[0]);
        }
        let is_cut = !has_all_lines && reason.lines.len() > MOST_LINES + 1;
        let (lines, rest) = reason.lines.split_at(if is_cut { MOST_LINES } else { reason.lines.len() });
        let remainder = is_cut.then(|| format!("… and {} more lines, which --all-lines shows", rest.len()));
        Detail { sentence: printable(&sentence), lines, remainder }
    };
    let mut details = Vec::new();
    for run in reasons.chunk_by(|a, b| (a.aspect, b.aspect) == (Aspect::Property, Aspect::Property) && a.job == b.job) {
        if run.len() <= MOST_PROPERTIES {
            details.extend(run.iter().map(detail));
        } else {
            details.push(Detail { sentence: printable(&of_properties(run)), lines: &[], remainder: None });
        }
    }
    details
}

/// "app: properties change: a, b (added)".
fn of_properties(reasons: &[&Reason]) -> String {
    let named = |Reason { name, change, .. }: &Reason| match change.strip_prefix("is ") {
        Some(how) => format!("{name} ({how})"),
        None => name.clone(),
    };
    let names: Vec<_> = reasons.iter().copied().map(named).collect();
    format!("{}: properties change: {}", reasons[0].job.as_deref().unwrap_or_default(), names.join(", "))
}

fn totals(difference: &Difference) -> String {
    let mut text = String::new();
    for action in ACTIONS {
        let changes =
            difference.changes.iter().filter(|change| change.action == action && change.timing == Timing::Deploy);
        let count = changes.map(|change| change.indexes.len()).sum();
        if count > 0 {
            let to = if action == Action::MayChange { "" } else { "to " };
            text += &format!("{} {to}{}, ", counted(count, "instance"), verb(action));
        }
    }
    text + &format!("{} unchanged", counted(difference.unchanged, "instance"))
}

/// In the order of the totals, with what the deploy leaves for later last.
fn outcomes(changes: &[Change]) -> Vec<Outcome> {
    let mut ordered: Vec<_> = changes.iter().collect();
    ordered.sort_by_key(|change| (change.timing, ACTIONS.iter().position(|action| *action == change.action)));
    let mut outcomes = IndexMap::new();
    for change in ordered {
        let words = outcome(change);
        let outcome = outcomes.entry(words).or_insert(Outcome { words, count: 0, instances: Vec::new() });
        outcome.count += change.indexes.len();
        outcome.instances.push(instances(change));
    }
    outcomes.into_values().collect()
}

fn outcome(change: &Change) -> &'static str {
    match (change.timing, change.action) {
        (Timing::Deploy, action) => verb(action),
        (Timing::NextStart, Action::MayChange) => "may change when next started",
        (Timing::NextStart, _) => "changes when next started",
        (Timing::Unignored, Action::MayChange) => "may change when no longer ignored",
        (Timing::Unignored, _) => "changes when no longer ignored",
        (Timing::ErrandRun, Action::MayChange) => "may change when the errand next runs",
        (Timing::ErrandRun, _) => "changes when the errand next runs",
    }
}

/// "web/0-2,5".
fn instances(change: &Change) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let ranges: Vec<_> = change.indexes.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    format!("{}/{}", printable(&change.group), ranges.join(","))
}

/// A name cannot start a line of its own, or do anything to a terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// `text` on as many lines as it takes, broken at spaces and commas.
pub(super) fn wrapped(text: &str, first_indent: &str, indent: &str) -> String {
    let (mut lines, mut line) = (String::new(), first_indent.to_owned());
    let mut is_started = false;
    for word in text.split_inclusive([' ', ',']) {
        if is_started && word != " " && line.chars().count() + word.trim_end().chars().count() > WIDTH {
            lines += &format!("{}\n", std::mem::replace(&mut line, indent.to_owned()).trim_end());
        }
        line += word;
        is_started = true;
    }
    format!("{lines}{line}\n")
}

/// "shared change 1", "shared changes 1, 3".
pub(super) fn reference(numbers: &BTreeSet<usize>) -> String {
    let list: Vec<_> = numbers.iter().map(ToString::to_string).collect();
    format!("shared change{} {}", if list.len() == 1 { "" } else { "s" }, list.join(", "))
}
