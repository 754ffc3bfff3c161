//! Masks secrets in rendered lines.
//!
//! A template can encode, escape, hash or cut a value, so searching for the values is not enough. A word is shown
//! only if it is known to be public: it is in the job's own files, it names or addresses an instance, or it is
//! supplied and no secret. Secrets are masked even where they are made of such words.
//!
//! `template::redact` cannot do this job: it masks messages that Ruby worded, where unknown words must stay.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;
use aho_corasick::AhoCorasickKind::NoncontiguousNFA;

use super::pair::Pair;
use super::secrets::SortedInputs;
use crate::deployment::unit::Unit;
use crate::yaml::{Node, Value};

/// Punctuation that formats add around values, where a template calls `to_json` or the like.
const STRUCTURE: &str = "\"':=,;{}[]()<>/.-|";

/// What can mean something in YAML or JSON.
const SYNTAX: &str = "\"':,{}[]#&*!|>\\- ";

/// A longer run of punctuation is shown only if a template has it.
const LONGEST_STRUCTURE: usize = 4;

/// A shorter word between two masks is taken for a chance part of what they hide.
const SHORTEST_WORD: usize = 4;

/// How far a name in a line is followed on each side of a supplied value.
const LONGEST_NAME: usize = 200;

/// The words of an instance's names and addresses.
pub(super) struct InstanceWords(HashSet<String>);

impl InstanceWords {
    /// A network's cloud properties may hold secrets, and are left out.
    pub fn of(Pair { old, new }: Pair) -> Self {
        let mut texts = Vec::new();
        for spec in [old.spec(), new.spec()] {
            let fields = spec.as_map().into_iter().flatten().filter(|(field, _)| &***field != "networks");
            let networks = spec.get("networks").and_then(Value::as_map).into_iter().flatten();
            let settings = networks.flat_map(|(_, network)| network.as_map().into_iter().flatten());
            let public = fields.chain(settings.filter(|(key, _)| &***key != "cloud_properties"));
            texts.extend(public.flat_map(|(_, value)| value.texts()));
        }
        Self(distinct(&texts, char::is_alphanumeric))
    }
}

pub(super) struct Mask<'w> {
    instance_words: &'w InstanceWords,
    job_words: HashSet<String>,
    /// The names that templates spell out, such as `nats_port` and `/var/vcap`.
    template_names: HashSet<String>,
    /// Each run of punctuation in a template or a public value, with spaces between.
    public_punctuation: String,
    /// Finds each line of each secret. There is none if they are too large to search for.
    supplied: Option<AhoCorasick>,
}

impl<'w> Mask<'w> {
    pub fn new(units: [Unit; 2], inputs: &[SortedInputs; 2], instance_words: &'w InstanceWords) -> Self {
        let (mut templates, mut public) = (Vec::new(), vec!["true false null nil".to_owned()]);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for unit in units {
            let (job, bound) = (unit.job(), unit.bound);
            let sources = job.templates.iter().map(|template| &template.source).chain(job.partials.values());
            templates.extend(sources.map(|source| text(&source.content)));
            public.extend([text(&job.spec.source.content), text(&bound.links_file.content)]);
            public.extend(bound.released.release_field.texts());
            // A manual link has no DNS name, and all of it is supplied.
            let links = bound.resolved.links.values().filter(|link| link.dns.is_some());
            public.extend(links.flat_map(|link| [&link.instances, &link.address]).flat_map(Value::texts));
            let mut seen = HashSet::new();
            for provider in bound.resolved.providers.values().filter(|one| seen.insert(std::ptr::from_ref(one.usage))) {
                public.push(text(&provider.released.job.spec.source.content));
            }
        }
        let values =
            || inputs.iter().flat_map(|sorted| sorted.public.iter().chain(&sorted.default_texts)).chain(&templates);
        Self {
            instance_words,
            job_words: distinct(public.iter().chain(values()), char::is_alphanumeric),
            template_names: distinct(&templates, is_name),
            public_punctuation: Vec::from_iter(distinct(values(), is_punctuation)).join(" "),
            supplied: finder(pieces(inputs.iter().flat_map(|sorted| &sorted.secret))),
        }
    }

    /// Whether parsing `content` takes a secret apart, so that its parts would not be known for what they are.
    pub fn is_split_by_parsing(&self, content: &str, parsed: &Node) -> bool {
        let Some(supplied) = &self.supplied else { return true };
        let mut whole = HashSet::new();
        parsed.each_text(&mut |text| whole.extend(supplied.find_overlapping_iter(text).map(|found| found.pattern())));
        let can_split = |text: &str| text.contains(char::is_alphanumeric) && text.contains(|c| SYNTAX.contains(c));
        let mut found = supplied.find_overlapping_iter(content);
        found.any(|found| !whole.contains(&found.pattern()) && can_split(&content[found.range()]))
    }

    /// Whether `piece` of `line`, which is the same as a supplied value, is there by chance: it starts inside a longer
    /// word, or is only part of a name that a template spells out, as `nats` is of `nats_port`.
    fn is_chance(&self, line: &str, piece: Range<usize>) -> bool {
        let (before, text, after) = (&line[..piece.start], &line[piece.clone()], &line[piece.end..]);
        let Some(first_word) = words(text).next() else { return false };
        if (first_word.start == 0 && before.ends_with(char::is_alphanumeric))
            || (first_word.end == text.len() && after.starts_with(char::is_alphanumeric))
        {
            return true;
        }
        let start = piece.start - name_length(before.chars().rev());
        let name = &line[start..piece.end + name_length(after.chars())];
        self.template_names.contains(name) && words(name).count() > words(text).count()
    }

    fn is_public(&self, word: &str) -> bool {
        self.job_words.contains(word) || self.instance_words.0.contains(word)
    }

    /// Where `line` has a secret. One that is all public words may be there by chance, so `is_unsupplied` is asked.
    pub fn secrets_in(&self, line: &str, mut is_unsupplied: impl FnMut(&Range<usize>) -> bool) -> Vec<Range<usize>> {
        let Some(supplied) = &self.supplied else { return Vec::from_iter(Some(0..line.len())) };
        let mut found: Vec<_> = supplied.find_overlapping_iter(line).map(|piece| piece.range()).collect();
        found.retain(|piece| !self.is_chance(line, piece.clone()));
        found.retain(|piece| {
            let text = &line[piece.clone()];
            !(words(text).all(|word| self.is_public(&text[word])) && is_unsupplied(piece))
        });
        found
    }

    /// Whether each byte of `line` is to be hidden: its `secrets` and all that is not public, but for its `defaults`.
    pub fn hidden_bytes(&self, line: &str, secrets: &[Range<usize>], defaults: &[Range<usize>]) -> Vec<bool> {
        let (mut hidden, mut is_default) = (vec![false; line.len()], vec![false; line.len()]);
        secrets.iter().for_each(|range| hidden[range.clone()].fill(true));
        for range in defaults {
            hidden[range.clone()].fill(false);
            is_default[range.clone()].fill(true);
        }
        for word in runs(line, |at, c| !is_default[at] && c.is_alphanumeric()) {
            if !self.is_public(&line[word.clone()]) {
                hidden[word].fill(true);
            }
        }
        for run in runs(line, |at, c| !hidden[at] && !is_default[at] && is_punctuation(c)).collect::<Vec<_>>() {
            let text = &line[run.clone()];
            let is_structure = text.len() <= LONGEST_STRUCTURE && text.chars().all(|c| STRUCTURE.contains(c));
            if !is_structure && !self.public_punctuation.contains(text) {
                hidden[run].fill(true);
            }
        }
        for shown in runs(line, |at, _| !hidden[at]).collect::<Vec<_>>() {
            let text = &line[shown.clone()];
            let is_between = shown.start > 0 && shown.end < line.len();
            let has_separator = text.contains([' ', '=', '"']);
            let has_word = words(text).any(|word| word.len() >= SHORTEST_WORD || has_separator);
            if is_between && !has_word && !is_default[shown.clone()].contains(&true) {
                hidden[shown].fill(true);
            }
        }
        hidden
    }
}

/// What is searched for of these values: each of their lines, since a template may indent them.
pub(super) fn pieces<'t>(texts: impl IntoIterator<Item = &'t String>) -> BTreeSet<&'t str> {
    texts.into_iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// None if they are too large to search for.
pub(super) fn finder(pieces: BTreeSet<&str>) -> Option<AhoCorasick> {
    AhoCorasick::builder().kind(Some(NoncontiguousNFA)).build(pieces).ok()
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || "_-/".contains(c)
}

fn is_punctuation(c: char) -> bool {
    !c.is_alphanumeric() && !c.is_whitespace()
}

/// How many bytes of name these characters start with.
fn name_length(characters: impl Iterator<Item = char>) -> usize {
    characters.take(LONGEST_NAME).take_while(|c| is_name(*c)).map(char::len_utf8).sum()
}

/// Each different run of characters that pass `test`.
fn distinct<'t>(texts: impl IntoIterator<Item = &'t String>, test: fn(char) -> bool) -> HashSet<String> {
    let found: HashSet<_> = texts.into_iter().flat_map(|text| text.split(move |c| !test(c))).collect();
    found.into_iter().map(str::to_owned).collect()
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, |_, c| c.is_alphanumeric())
}

/// The longest stretches of `text` whose characters all pass `test`, which gets each with its offset.
fn runs(text: &str, test: impl Fn(usize, char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut characters = text.char_indices();
    std::iter::from_fn(move || {
        let (start, _) = characters.find(|(at, c)| test(*at, *c))?;
        Some(start..characters.find(|(at, c)| !test(*at, *c)).map_or(text.len(), |(end, _)| end))
    })
}
