//! The patterns in a package's `files` and `excluded_files`, as bosh's glob library reads them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::str::Chars;

const MAX_PATTERN_BYTES: usize = 4096;
const MAX_ALTERNATIVES: usize = 1024;
const MAX_BRACE_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Token {
    Char(char),
    AnyChar,
    Star,
    Class {
        negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    Slash,
    /// Where the alternative with this number starts. It matches nothing, but keeps `{**,a}` out of folders.
    Brace(usize),
}

/// What one folder or file name must be.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Name {
    Literal(String),
    Wildcard(Vec<Token>),
    /// `**`: any number of folders, or as the last step, everything below.
    Deep,
}

#[derive(Clone, Debug)]
struct Step {
    name: Name,
    /// The same for alternatives that have made the same choices in all the steps before.
    origin: u64,
}

/// A pattern with its braces multiplied out.
#[derive(Clone, Debug)]
pub struct Glob {
    alternatives: Vec<Vec<Step>>,
}

impl Glob {
    /// The error is a phrase that follows the pattern in a message.
    pub fn parse(pattern: &str) -> Result<Self, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("is over the limit of {MAX_PATTERN_BYTES} bytes"));
        }
        let (alternatives, _) = sequence(&mut clean(pattern)?.chars(), 0)?;
        Ok(Self { alternatives: alternatives.iter().map(|tokens| steps(tokens)).collect() })
    }

    /// Where matching starts, at the top folder. `id` comes back with each match.
    pub(super) fn cursors(&self, id: usize) -> impl Iterator<Item = Cursor<'_>> {
        self.alternatives.iter().map(move |steps| Cursor { id, rest: steps })
    }

    /// Whether the pattern names the file at `path`.
    pub fn matches(&self, path: &str) -> bool {
        Matcher::new(self.cursors(0)).matching(path, false).next().is_some()
    }
}

/// Drops `.`, `//` and `x/..`, as Go's `filepath.Join` does before bosh looks at a pattern.
fn clean(pattern: &str) -> Result<String, String> {
    let mut parts = Vec::new();
    for part in pattern.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or("leaves src/ and blobs/")?),
            _ => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}

/// Reads to the end of the pattern or, within braces, of one alternative. Gives every reading and what ended it.
fn sequence(chars: &mut Chars, depth: usize) -> Result<(Vec<Vec<Token>>, Option<char>), String> {
    let too_many = || format!("has over {MAX_ALTERNATIVES} alternatives");
    let mut readings = vec![Vec::new()];
    while let Some(c) = chars.next() {
        let token = match c {
            ',' | '}' if depth > 0 => return Ok((readings, Some(c))),
            '{' if depth == MAX_BRACE_DEPTH => return Err(format!("nests braces over {MAX_BRACE_DEPTH} deep")),
            '{' => {
                let mut options = Vec::new();
                loop {
                    let (more, end) = sequence(chars, depth + 1)?;
                    options.extend(more);
                    if options.len() * readings.len() > MAX_ALTERNATIVES {
                        return Err(too_many());
                    }
                    if end.ok_or("has a '{' with no '}'")? == '}' {
                        break;
                    }
                }
                let joined = |start: &Vec<Token>| -> Vec<Vec<Token>> {
                    options
                        .iter()
                        .enumerate()
                        .map(|(n, option)| [start, &[Token::Brace(n)][..], option].concat())
                        .collect()
                };
                readings = readings.iter().flat_map(joined).collect();
                continue;
            }
            '\\' => Token::Char(chars.next().ok_or("ends in a backslash")?),
            '[' => class(chars)?,
            '*' => Token::Star,
            '?' => Token::AnyChar,
            '/' => Token::Slash,
            _ => Token::Char(c),
        };
        readings.iter_mut().for_each(|tokens| tokens.push(token.clone()));
    }
    Ok((readings, None))
}

fn class(chars: &mut Chars) -> Result<Token, String> {
    const UNCLOSED: &str = "has a '[' with no ']'";
    fn skip(chars: &mut Chars, wanted: char) -> bool {
        chars.as_str().starts_with(wanted) && chars.next().is_some()
    }
    fn member(chars: &mut Chars) -> Result<char, &'static str> {
        match chars.next().ok_or(UNCLOSED)? {
            '\\' => chars.next().ok_or(UNCLOSED),
            '-' | ']' => Err("has an empty '[]' or a '-' with no range; write a plain one as '\\-'"),
            c => Ok(c),
        }
    }
    let negated = skip(chars, '^');
    let mut ranges = Vec::new();
    while (ranges.is_empty() && !negated) || !skip(chars, ']') {
        let low = member(chars)?;
        ranges.push(low..=if skip(chars, '-') { member(chars)? } else { low });
    }
    Ok(Token::Class { negated, ranges })
}

fn steps(tokens: &[Token]) -> Vec<Step> {
    let (mut steps, mut before) = (Vec::<Step>::new(), DefaultHasher::new());
    for part in tokens.split(|token| *token == Token::Slash) {
        let tokens: Vec<Token> = part.iter().filter(|token| !matches!(token, Token::Brace(_))).cloned().collect();
        let literal = tokens.iter().map(|token| if let Token::Char(c) = token { Some(*c) } else { None }).collect();
        let name = match literal {
            Some(name) => Name::Literal(name),
            // Straight after one `**`, bosh reads another as `*`.
            None if part == [Token::Star, Token::Star] && steps.last().is_none_or(|last| last.name != Name::Deep) => {
                Name::Deep
            }
            // It never tries the empty alternative in `*{,x}`.
            None if tokens.ends_with(&[Token::Star]) && !part.ends_with(&[Token::Star]) => Name::Literal(String::new()),
            None => Name::Wildcard(tokens),
        };
        steps.push(Step { name, origin: before.finish() });
        part.hash(&mut before);
    }
    steps
}

/// Backs up only to the latest star, so no pattern takes more than its length times the name's.
fn fits(mut tokens: &[Token], mut name: &str) -> bool {
    let mut retry: Option<(&[Token], Chars)> = None;
    loop {
        let mut rest = name.chars();
        let agrees = match (tokens.first(), rest.next()) {
            (None, None) => return true,
            (Some(Token::Star), _) if tokens.len() == 1 => return true,
            (Some(Token::Star), _) => {
                tokens = &tokens[1..];
                retry = Some((tokens, name.chars()));
                continue;
            }
            (Some(Token::Char(wanted)), Some(c)) => *wanted == c,
            (Some(Token::Class { negated, ranges }), Some(c)) => ranges.iter().any(|r| r.contains(&c)) != *negated,
            (Some(Token::AnyChar), Some(_)) => true,
            _ => false,
        };
        if agrees {
            (tokens, name) = (&tokens[1..], rest.as_str());
        } else if let Some((after_star, skipped)) = &mut retry
            && skipped.next().is_some()
        {
            (tokens, name) = (after_star, skipped.as_str());
        } else {
            return false;
        }
    }
}

/// What is left of one alternative of one pattern, part of the way down a path.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    id: usize,
    rest: &'a [Step],
}

impl Cursor<'_> {
    fn accepts(&self, name: &str) -> bool {
        match &self.rest[0].name {
            Name::Literal(wanted) => wanted == name,
            Name::Wildcard(tokens) => fits(tokens, name),
            Name::Deep => true,
        }
    }
}

/// Any number of patterns, as they stand within one folder.
#[derive(Clone)]
pub(super) struct Matcher<'a>(Vec<Cursor<'a>>);

impl<'a> Matcher<'a> {
    pub fn new(cursors: impl IntoIterator<Item = Cursor<'a>>) -> Self {
        let mut all = Vec::new();
        for cursor in cursors {
            all.push(cursor);
            if let [Step { name: Name::Deep, .. }, rest @ ..] = cursor.rest
                && !rest.is_empty()
            {
                all.push(Cursor { rest, ..cursor });
            }
        }
        all.sort_by_key(|cursor| cursor.rest.as_ptr());
        all.dedup_by_key(|cursor| cursor.rest.as_ptr());
        Self(all)
    }

    /// The patterns within the folder `name`, if any can match there.
    pub fn inside(&self, name: &str) -> Option<Self> {
        let deeper = self.0.iter().filter_map(|cursor| match cursor.rest {
            [Step { name: Name::Deep, .. }, ..] => Some(*cursor),
            [_, rest @ ..] if !rest.is_empty() && cursor.accepts(name) => Some(Cursor { rest, ..*cursor }),
            _ => None,
        });
        Some(Self::new(deeper)).filter(|matcher| !matcher.0.is_empty())
    }

    /// The patterns that end at `name`. A final `**` passes over a link that is `dangling`.
    pub fn ending_at(&self, name: &str, dangling: bool) -> impl Iterator<Item = usize> {
        // Where one alternative ends at a name and another would go on into it, as in `{*,*/*}`, bosh only goes on.
        let is_overtaken = move |cursor: &Cursor| {
            let is_rival = |other: &&Cursor| other.id == cursor.id && other.rest[0].origin == cursor.rest[0].origin;
            self.0.iter().filter(is_rival).any(|other| other.rest.len() > 1 && other.accepts(name))
        };
        let ends = move |cursor: &&Cursor| match cursor.rest {
            [Step { name: Name::Deep, .. }] => !dangling,
            [_] => cursor.accepts(name) && !is_overtaken(cursor),
            _ => false,
        };
        self.0.iter().filter(ends).map(|cursor| cursor.id)
    }

    /// The patterns that name the file at `path`, which may be some folders down.
    pub fn matching(&self, path: &str, dangling: bool) -> impl Iterator<Item = usize> + use<> {
        let mut names = path.split('/');
        let file = names.next_back().unwrap_or_default();
        let folder = names.try_fold(self.clone(), |matcher, name| matcher.inside(name));
        folder.iter().flat_map(|matcher| matcher.ending_at(file, dangling)).collect::<Vec<_>>().into_iter()
    }

    /// The only names that can match here, if no wildcard calls for listing the folder.
    pub fn only_names(&self) -> Option<Vec<&'a str>> {
        let literal =
            |cursor: &Cursor<'a>| if let Name::Literal(name) = &cursor.rest[0].name { Some(&**name) } else { None };
        let mut names: Vec<&str> = self.0.iter().map(literal).collect::<Option<_>>()?;
        // Braces can hide these from `clean`, and no folder lists them.
        names.retain(|name| !matches!(*name, "" | "." | "..") && !name.contains(['/', '\0']));
        names.sort_unstable();
        names.dedup();
        Some(names)
    }
}
