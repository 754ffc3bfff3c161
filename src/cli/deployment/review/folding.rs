//! Finds the reasons that several changes have in common, so that each is told once.

use std::collections::{HashMap, HashSet};

use crate::cli::deployment::difference::sentence;
use crate::deployment::diff::{Change, Reason};

/// How many changes must share a reason before it is folded. Two are enough if they share a file's lines too.
const LEAST_SHARERS: usize = 3;

/// What makes two reasons the same to a reader: its sentence and its changed lines, and not the lines around those.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Gist {
    sentence: String,
    lines: Vec<String>,
}

impl Gist {
    fn of(reason: &Reason) -> Self {
        let lines = reason.lines.iter().filter(|line| line.starts_with(['+', '-'])).cloned().collect();
        Self { sentence: sentence(reason), lines }
    }

    fn without(&mut self, names: &[String]) {
        for line in &mut self.lines {
            names.iter().for_each(|name| *line = line.replace(name, "\0"));
        }
    }
}

pub(super) struct Folding {
    /// For each reason of each change.
    gists: Vec<Vec<Gist>>,
    /// The places of the changes that have it, for each that is folded.
    sharers: HashMap<Gist, Vec<usize>>,
}

impl Folding {
    pub fn of(changes: &[Change]) -> Self {
        let mut gists: Vec<Vec<_>> =
            changes.iter().map(|change| change.reasons.iter().map(Gist::of).collect()).collect();
        // Lines that match no others as they are may yet differ only in naming their own instance.
        let exact = sharers(&gists);
        for (change, own) in changes.iter().zip(&mut gists) {
            own.iter_mut().filter(|gist| exact[*gist].len() == 1).for_each(|gist| gist.without(&change.own_names));
        }
        let mut sharers = sharers(&gists);
        let with_lines = sharers.iter().filter(|(gist, places)| !gist.lines.is_empty() && places.len() > 1);
        let sharing_lines: HashSet<_> = with_lines.map(|(_, places)| places.clone()).collect();
        sharers.retain(|_, places| places.len() >= LEAST_SHARERS || sharing_lines.contains(places));
        Self { gists, sharers }
    }

    /// The places of all the changes that have one change's reason, if it is folded.
    pub fn sharers_of(&self, change: usize, reason: usize) -> Option<&[usize]> {
        self.sharers.get(&self.gists[change][reason]).map(Vec::as_slice)
    }
}

fn sharers(gists: &[Vec<Gist>]) -> HashMap<Gist, Vec<usize>> {
    let mut sharers = HashMap::<_, Vec<_>>::new();
    for (place, own) in gists.iter().enumerate() {
        own.iter().for_each(|gist| sharers.entry(gist.clone()).or_default().push(place));
    }
    sharers.values_mut().for_each(Vec::dedup);
    sharers
}
