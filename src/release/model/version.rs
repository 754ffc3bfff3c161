//! Release versions, `RELEASE[-PRE][+POST]`, ordered and counted up as bosh does.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::fault::{Fault, Kind, Result};

/// Any text outranks any number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum VersionPart {
    Number(i64),
    Text(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Segment(Vec<VersionPart>);

impl Segment {
    fn parse(text: &str) -> Option<Self> {
        let part = |text: &str| {
            let leading_zero = text.len() > 1 && text.starts_with('0');
            if text.bytes().all(|byte| byte.is_ascii_digit()) && !leading_zero {
                return text.parse().ok().map(VersionPart::Number);
            }
            let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
            text.bytes().all(allowed).then(|| VersionPart::Text(text.to_owned()))
        };
        text.split('.').map(part).collect::<Option<_>>().map(Self)
    }

    fn dev(number: i64) -> Self {
        Self(vec![VersionPart::Text("dev".into()), VersionPart::Number(number)])
    }

    /// Zeros at the end make no difference to the order.
    fn significant(&self) -> &[VersionPart] {
        let zeros = self.0.iter().rev().take_while(|part| **part == VersionPart::Number(0)).count();
        &self.0[..self.0.len() - zeros]
    }

    fn next(&self) -> Option<Self> {
        let (VersionPart::Number(last), others) = self.0.split_last()? else { return None };
        Some(Self([others, &[VersionPart::Number(last.checked_add(1)?)]].concat()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    release: Segment,
    pre: Segment,
    post: Segment,
}

impl Version {
    fn numbered(release: i64) -> Self {
        Self { release: Segment(vec![VersionPart::Number(release)]), pre: Segment::default(), post: Segment::default() }
    }

    /// bosh's order, in which different texts may rank the same: `1` and `1.0`.
    pub fn rank(&self, other: &Self) -> Ordering {
        fn key(version: &Version) -> (&[VersionPart], bool, &[VersionPart], bool, &[VersionPart]) {
            let Version { release, pre, post } = version;
            (release.significant(), pre.0.is_empty(), pre.significant(), !post.0.is_empty(), post.significant())
        }
        key(self).cmp(&key(other))
    }

    pub fn highest(versions: impl IntoIterator<Item = Self>) -> Option<Self> {
        versions.into_iter().max_by(Self::rank)
    }

    pub fn is_dev(&self) -> bool {
        matches!(self.post.0.as_slice(), [VersionPart::Text(word), VersionPart::Number(_)] if word == "dev")
    }

    /// The dev version after `last`. With a `timestamp`, that is its number.
    pub fn next_dev(last: Option<&Self>, timestamp: Option<i64>) -> Self {
        let last = last.cloned().unwrap_or(Self::numbered(0));
        let post = match (timestamp, last.post.next()) {
            (Some(seconds), _) => Segment::dev(seconds),
            (None, Some(next)) => next,
            (None, None) => Segment([last.post.0.as_slice(), &Segment::dev(1).0].concat()),
        };
        Self { post, ..last }
    }

    pub fn next_final(last: Option<&Self>) -> Result<Self> {
        let Some(last) = last else { return Ok(Self::numbered(1)) };
        let release = last.release.next().ok_or_else(|| {
            Fault::new(format!("cannot count up from version {last}: it does not end in a number"))
                .kind(Kind::NoNextVersion)
        })?;
        Ok(Self { release, ..Self::numbered(0) })
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        fn split(text: &str, mark: char) -> Option<(&str, Segment)> {
            text.split_once(mark).map_or(Some((text, Segment::default())), |(a, b)| Some((a, Segment::parse(b)?)))
        }
        let parse = || {
            let (rest, post) = split(text, '+')?;
            let (release, pre) = split(rest, '-')?;
            Some(Self { release: Segment::parse(release)?, pre, post })
        };
        parse().ok_or_else(|| format!("'{}' is not a version such as 1.2.3, 2-rc.1 or 1+dev.4", text.escape_debug()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (mark, segment) in [("", &self.release), ("-", &self.pre), ("+", &self.post)] {
            for (index, part) in segment.0.iter().enumerate() {
                f.write_str(if index == 0 { mark } else { "." })?;
                match part {
                    VersionPart::Number(number) => write!(f, "{number}")?,
                    VersionPart::Text(text) => f.write_str(text)?,
                }
            }
        }
        Ok(())
    }
}
