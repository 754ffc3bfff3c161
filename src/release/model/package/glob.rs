//! The patterns in a package's `files` and `excluded_files`, as bosh's glob library reads them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::str::Chars;

const MAX_PATTERN_BYTES: usize = 4096;
const MAX_ALTERNATIVES: usize = 1024;
const MAX_BRACE_DEPTH: usize = 32;
const MAX_EXPANDED_LENGTH: usize = 128 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GlobToken {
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
pub enum NamePattern {
    Literal(String),
    /// The text ahead of the first wildcard, and the rest.
    Wildcard(String, Vec<GlobToken>),
    /// `**`: any number of folders, or as the last step, everything below.
    Deep,
}

impl NamePattern {
    /// What every name that it accepts starts with.
    pub fn prefix(&self) -> &str {
        match self {
            Self::Literal(text) | Self::Wildcard(text, _) => text,
            Self::Deep => "",
        }
    }

    pub fn accepts(&self, name: &str) -> bool {
        match self {
            Self::Literal(wanted) => wanted == name,
            Self::Wildcard(prefix, tokens) => name.strip_prefix(prefix).is_some_and(|rest| fits(tokens, rest)),
            Self::Deep => true,
        }
    }
}

#[derive(Clone, Debug)]
pub struct GlobStep {
    pub name: NamePattern,
    /// The same for alternatives that have made the same choices in all the steps before.
    pub origin: u64,
}

/// A pattern with its braces multiplied out.
#[derive(Clone, Debug)]
pub struct Glob {
    pub alternatives: Vec<Vec<GlobStep>>,
    /// How many characters the alternatives have in all.
    pub expanded_length: usize,
}

impl Glob {
    /// The error is a phrase that follows the pattern in a message.
    pub fn parse(pattern: &str) -> Result<Self, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("is over the limit of {MAX_PATTERN_BYTES} bytes"));
        }
        let (alternatives, _) = sequence(&mut clean(pattern)?.chars(), 0)?;
        let expanded_length = total_length(&alternatives);
        Ok(Self { alternatives: alternatives.iter().map(|tokens| steps(tokens)).collect(), expanded_length })
    }

    /// Every path that it names starts with exactly one of these.
    pub fn prefixes(&self) -> Vec<String> {
        let prefix = |steps: &Vec<GlobStep>| {
            let literals = steps.iter().take_while(|step| matches!(step.name, NamePattern::Literal(_))).count();
            steps.iter().take(literals + 1).map(|step| step.name.prefix()).collect::<Vec<_>>().join("/")
        };
        let mut prefixes: Vec<String> = self.alternatives.iter().map(prefix).collect();
        prefixes.sort();
        prefixes.dedup_by(|later, earlier| later.starts_with(earlier.as_str()));
        prefixes
    }
}

fn total_length(readings: &[Vec<GlobToken>]) -> usize {
    readings.iter().flatten().map(GlobToken::length).sum()
}

impl GlobToken {
    fn length(&self) -> usize {
        match self {
            Self::Class { ranges, .. } => 1 + ranges.len(),
            _ => 1,
        }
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
fn sequence(chars: &mut Chars, depth: usize) -> Result<(Vec<Vec<GlobToken>>, Option<char>), String> {
    let too_many = || format!("has over {MAX_ALTERNATIVES} alternatives");
    let too_long = || format!("has over {MAX_EXPANDED_LENGTH} characters with its braces multiplied out");
    let mut readings = vec![Vec::new()];
    let mut length = 0;
    while let Some(c) = chars.next() {
        let token = match c {
            ',' | '}' if depth > 0 => return Ok((readings, Some(c))),
            '{' if depth == MAX_BRACE_DEPTH => return Err(format!("nests braces over {MAX_BRACE_DEPTH} deep")),
            '{' => {
                let (mut options, length_before) = (Vec::new(), length);
                length = 0;
                loop {
                    let (more, end) = sequence(chars, depth + 1)?;
                    length += more.len() * length_before + (total_length(&more) + more.len()) * readings.len();
                    options.extend(more);
                    if options.len() * readings.len() > MAX_ALTERNATIVES {
                        return Err(too_many());
                    }
                    if length > MAX_EXPANDED_LENGTH {
                        return Err(too_long());
                    }
                    if end.ok_or("has a '{' with no '}'")? == '}' {
                        break;
                    }
                }
                let joined = |start: &Vec<GlobToken>| -> Vec<Vec<GlobToken>> {
                    options
                        .iter()
                        .enumerate()
                        .map(|(n, option)| [start, &[GlobToken::Brace(n)][..], option].concat())
                        .collect()
                };
                readings = readings.iter().flat_map(joined).collect();
                continue;
            }
            '\\' => GlobToken::Char(chars.next().ok_or("ends in a backslash")?),
            '[' => class(chars)?,
            '*' => GlobToken::Star,
            '?' => GlobToken::AnyChar,
            '/' => GlobToken::Slash,
            _ => GlobToken::Char(c),
        };
        length += token.length() * readings.len();
        if length > MAX_EXPANDED_LENGTH {
            return Err(too_long());
        }
        readings.iter_mut().for_each(|tokens| tokens.push(token.clone()));
    }
    Ok((readings, None))
}

fn class(chars: &mut Chars) -> Result<GlobToken, String> {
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
    Ok(GlobToken::Class { negated, ranges })
}

fn steps(tokens: &[GlobToken]) -> Vec<GlobStep> {
    let (mut steps, mut before) = (Vec::<GlobStep>::new(), DefaultHasher::new());
    for part in tokens.split(|token| *token == GlobToken::Slash) {
        let tokens: Vec<GlobToken> =
            part.iter().filter(|token| !matches!(token, GlobToken::Brace(_))).cloned().collect();
        let prefix: String =
            tokens.iter().map_while(|token| if let GlobToken::Char(c) = token { Some(*c) } else { None }).collect();
        let rest = &tokens[prefix.chars().count()..];
        // Straight after one `**`, bosh reads another as `*`.
        let follows_deep = steps.last().is_some_and(|last| last.name == NamePattern::Deep);
        let name = if rest.is_empty() {
            NamePattern::Literal(prefix)
        } else if part == [GlobToken::Star, GlobToken::Star] && !follows_deep {
            NamePattern::Deep
        } else if rest.ends_with(&[GlobToken::Star]) && !part.ends_with(&[GlobToken::Star]) {
            // It never tries the empty alternative in `*{,x}`.
            NamePattern::Literal(String::new())
        } else {
            NamePattern::Wildcard(prefix, rest.to_vec())
        };
        steps.push(GlobStep { name, origin: before.finish() });
        part.hash(&mut before);
    }
    steps
}

/// Backs up only to the latest star, so no pattern takes more than its length times the name's.
fn fits(mut tokens: &[GlobToken], mut name: &str) -> bool {
    let mut retry: Option<(&[GlobToken], Chars)> = None;
    loop {
        let mut rest = name.chars();
        let agrees = match (tokens.first(), rest.next()) {
            (None, None) => return true,
            (Some(GlobToken::Star), _) if tokens.len() == 1 => return true,
            (Some(GlobToken::Star), _) => {
                tokens = &tokens[1..];
                retry = Some((tokens, name.chars()));
                continue;
            }
            (Some(GlobToken::Char(wanted)), Some(c)) => *wanted == c,
            (Some(GlobToken::Class { negated, ranges }), Some(c)) => ranges.iter().any(|r| r.contains(&c)) != *negated,
            (Some(GlobToken::AnyChar), Some(_)) => true,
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
