//! Masks secrets in rendered lines.
//!
//! A template can encode, escape, hash or cut a value, so searching for the values is not enough. A word is shown
//! only if it is known to be public: it is in the job's own files, or it names or addresses an instance. Supplied
//! values are masked even where they are made of such words.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::deployment::render::Unit;
use crate::template::MASK;
use crate::yaml::{Value, route};

/// Punctuation that formats add around values, where a template calls `to_json` or the like.
const STRUCTURE: &str = "\"':=,;{}[]()<>/.-|";

/// A longer run of punctuation is shown only if a template has it.
const LONGEST_STRUCTURE: usize = 4;

/// A shorter word between two masks is taken for a chance part of what they hide.
const SHORTEST_WORD: usize = 4;

pub(super) struct Mask {
    templates: String,
    public_words: HashSet<String>,
    /// Each line of each supplied value, under its first word, with the offset of that word.
    supplied: HashMap<String, HashSet<(String, usize)>>,
}

impl Mask {
    pub fn new(units: [Unit; 2]) -> Self {
        let (mut templates, mut public, mut supplied) =
            (String::new(), vec!["true false null nil".to_owned()], Vec::new());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned() + "\n";
        for unit in units {
            let (job, resolved) = (unit.job(), &unit.bound.resolved);
            let sources = job.templates.iter().map(|template| &template.source);
            templates.extend(sources.chain(job.partials.values()).map(|one| text(&one.content)));
            let specs = resolved.providers.iter().map(|provider| &provider.spec).chain([&job.spec]);
            public.extend(specs.map(|spec| text(&spec.source.content)).chain([text(&unit.bound.links_file.content)]));
            public.extend(instance_facts(unit).iter().flat_map(Value::texts));
            // A manual link has no AZ ids, and all of it is supplied.
            let links = resolved.links.values().filter(|link| link.dns.is_some());
            public.extend(links.flat_map(|link| [&link.instances, &link.address]).flat_map(Value::texts));
            let nodes = resolved.supplied.iter().copied().chain([&*unit.bound.usage.properties]);
            supplied.extend(nodes.flat_map(|node| route::as_written(node).texts()));
        }
        let public_words = public.iter().chain([&templates]).flat_map(|text| words(text).map(|word| &text[word]));
        let public_words = public_words.collect::<HashSet<_>>().into_iter().map(str::to_owned).collect();
        let mut pieces = HashMap::<_, HashSet<_>>::new();
        for line in supplied.iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| !line.is_empty()) {
            let first = words(line).next().unwrap_or_default();
            pieces.entry(line[first.clone()].to_owned()).or_default().insert((line.to_owned(), first.start));
        }
        Self { templates, public_words, supplied: pieces }
    }

    /// Whether `piece` of `line` is only part of a longer name that a template spells out, as `nats` is of `nats_port`.
    fn is_template_text(&self, line: &str, piece: Range<usize>) -> bool {
        let is_name = |c: char| c.is_alphanumeric() || "_-/".contains(c);
        let start = line[..piece.start].trim_end_matches(is_name).len();
        let name = &line[start..line.len() - line[piece.end..].trim_start_matches(is_name).len()];
        words(name).count() > words(&line[piece]).count() && self.templates.contains(name)
    }

    pub fn apply(&self, line: &str) -> String {
        let mut hidden = vec![false; line.len()];
        for (piece, _) in self.supplied.get("").into_iter().flatten() {
            line.match_indices(piece).for_each(|(start, _)| hidden[start..start + piece.len()].fill(true));
        }
        for word in words(line) {
            for (piece, offset) in self.supplied.get(&line[word.clone()]).into_iter().flatten() {
                let start = word.start.saturating_sub(*offset);
                let place = start..start + piece.len();
                if line.get(place.clone()) == Some(piece) && !self.is_template_text(line, place.clone()) {
                    hidden[place].fill(true);
                }
            }
            if !self.public_words.contains(&line[word.clone()]) {
                hidden[word].fill(true);
            }
        }
        let is_punctuation = |at: usize, c: char| !hidden[at] && !c.is_alphanumeric() && !c.is_whitespace();
        for run in runs(line, is_punctuation).collect::<Vec<_>>() {
            let text = &line[run.clone()];
            let is_structure = text.len() <= LONGEST_STRUCTURE && text.chars().all(|c| STRUCTURE.contains(c));
            if !is_structure && !self.templates.contains(text) {
                hidden[run].fill(true);
            }
        }
        let (mut masked, mut written) = (String::new(), 0);
        for shown in runs(line, |at, _| !hidden[at]) {
            let text = &line[shown.clone()];
            let is_between = shown.start > 0 && shown.end < line.len();
            let has_word = words(text).any(|word| word.len() >= SHORTEST_WORD || text.contains([' ', '=', '"']));
            if !is_between || has_word {
                masked.extend([if shown.start > written { MASK } else { "" }, text]);
                written = shown.end;
            }
        }
        masked + if written < line.len() { MASK } else { "" }
    }
}

/// An instance's names and addresses. A network's cloud properties may hold secrets, and are left out.
fn instance_facts(unit: Unit) -> Vec<Value> {
    let spec = unit.spec();
    let fields = spec.as_map().into_iter().flatten().filter(|(field, _)| &***field != "networks");
    let networks = spec.get("networks").and_then(Value::as_map).into_iter().flatten();
    let settings = networks.flat_map(|(_, network)| network.as_map().into_iter().flatten());
    fields.chain(settings.filter(|(key, _)| &***key != "cloud_properties")).map(|(_, value)| value.clone()).collect()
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
