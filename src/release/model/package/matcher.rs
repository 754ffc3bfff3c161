//! Follows any number of patterns down a tree, one name at a time.

use super::glob::{Glob, GlobStep, NamePattern};

/// What is left of one alternative of one pattern, part of the way down a path.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    /// Its pattern's place in the list.
    pattern: usize,
    rest: &'a [GlobStep],
    has_other_alternatives: bool,
}

impl<'a> Cursor<'a> {
    fn name(&self) -> &'a NamePattern {
        &self.rest[0].name
    }

    fn prefix(&self) -> &'a [u8] {
        self.name().prefix().as_bytes()
    }
}

/// The patterns as they stand within one folder.
pub struct Matcher<'a> {
    /// By what a name must start with, so that a name is tried only against those that it can fit.
    cursors: Vec<Cursor<'a>>,
    longest_prefix: usize,
}

impl<'a> Matcher<'a> {
    /// At the top folder.
    pub fn of(globs: impl IntoIterator<Item = &'a Glob>) -> Self {
        Self::new(globs.into_iter().enumerate().flat_map(|(pattern, glob)| {
            let has_other_alternatives = glob.alternatives.len() > 1;
            glob.alternatives.iter().map(move |steps| Cursor { pattern, rest: steps, has_other_alternatives })
        }))
    }

    fn new(given: impl Iterator<Item = Cursor<'a>>) -> Self {
        let mut cursors = Vec::new();
        for cursor in given {
            cursors.push(cursor);
            // `**` also stands for no folder at all.
            if *cursor.name() == NamePattern::Deep && cursor.rest.len() > 1 {
                cursors.push(Cursor { rest: &cursor.rest[1..], ..cursor });
            }
        }
        cursors.sort_unstable_by_key(|cursor| (cursor.prefix(), cursor.rest.as_ptr()));
        cursors.dedup_by_key(|cursor| cursor.rest.as_ptr());
        let longest_prefix = cursors.iter().map(|cursor| cursor.prefix().len()).max().unwrap_or(0);
        Self { cursors, longest_prefix }
    }

    fn accepting(&self, name: &str) -> impl Iterator<Item = &Cursor<'a>> {
        let near = (0..=self.longest_prefix.min(name.len())).flat_map(move |length| {
            let prefix = &name.as_bytes()[..length];
            let start = self.cursors.partition_point(|cursor| cursor.prefix() < prefix);
            self.cursors[start..].iter().take_while(move |cursor| cursor.prefix() == prefix)
        });
        near.filter(move |cursor| cursor.name().accepts(name))
    }

    /// The patterns within the folder `name`, if any can match there.
    pub fn inside(&self, name: &str) -> Option<Self> {
        let deeper = Self::new(self.accepting(name).filter_map(|cursor| match cursor.rest {
            [GlobStep { name: NamePattern::Deep, .. }, ..] => Some(*cursor),
            [_] => None,
            steps => Some(Cursor { rest: &steps[1..], ..*cursor }),
        }));
        if deeper.cursors.is_empty() { None } else { Some(deeper) }
    }

    /// The places of the patterns that end at `name`. A final `**` passes over a link that leads nowhere.
    pub fn ending_at(&self, name: &str, is_dangling: bool) -> impl Iterator<Item = usize> {
        let ending = self.accepting(name).filter(move |cursor| match cursor.rest {
            [GlobStep { name: NamePattern::Deep, .. }] => !is_dangling,
            [_] => !self.is_overtaken(cursor, name),
            _ => false,
        });
        ending.map(|cursor| cursor.pattern)
    }

    /// Where one alternative ends at a name and another would go on into it, as in `{*,*/*}`, bosh only goes on.
    fn is_overtaken(&self, cursor: &Cursor, name: &str) -> bool {
        let is_rival =
            |other: &Cursor| other.pattern == cursor.pattern && other.rest[0].origin == cursor.rest[0].origin;
        cursor.has_other_alternatives && self.accepting(name).any(|other| other.rest.len() > 1 && is_rival(other))
    }

    /// Whether a pattern names the file at `path`, which may be some folders down.
    fn matches(&self, path: &str) -> bool {
        let mut names = path.split('/');
        let file = names.next_back().unwrap_or_default();
        let mut reached = None;
        for folder in names {
            let Some(inside) = reached.as_ref().unwrap_or(self).inside(folder) else { return false };
            reached = Some(inside);
        }
        reached.as_ref().unwrap_or(self).ending_at(file, false).next().is_some()
    }

    /// The only names that can match here, in order, if no wildcard calls for listing the folder.
    pub fn only_names(&self) -> Option<Vec<&'a str>> {
        let mut names = Vec::new();
        for cursor in &self.cursors {
            let NamePattern::Literal(name) = cursor.name() else { return None };
            // Braces can hide these from the cleaning of a pattern, and no folder lists them.
            if !matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\0']) {
                names.push(name.as_str());
            }
        }
        names.dedup();
        Some(names)
    }
}

/// The places of the `sorted` paths that `glob` names. It looks only at those that start as the pattern does.
pub fn matches_among(glob: &Glob, sorted: &[String]) -> Vec<usize> {
    let matcher = Matcher::of([glob]);
    let mut found = Vec::new();
    for prefix in glob.prefixes() {
        let start = sorted.partition_point(|path| *path < prefix);
        let near = (start..sorted.len()).take_while(|index| sorted[*index].starts_with(&prefix));
        found.extend(near.filter(|index| matcher.matches(&sorted[*index])));
    }
    found
}

impl Glob {
    /// Whether the pattern names the file at `path`.
    pub fn matches(&self, path: &str) -> bool {
        !matches_among(self, &[path.to_owned()]).is_empty()
    }
}
