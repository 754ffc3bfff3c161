//! A part of a text file that an expectation is about.

use fancy_regex::Regex;

use super::pattern::{self, is_match};
use crate::fault::{Fault, Result};
use crate::yaml::Node;

/// Each step narrows what the one before it found.
#[derive(Clone)]
pub(super) struct Section(Vec<Step>);

#[derive(Clone)]
enum Step {
    /// What is under this line: up to the next heading if it is `[bracketed]`, and else what is indented further.
    Heading(String),
    Between {
        from: Box<Regex>,
        to: Option<Box<Regex>>,
    },
}

impl Section {
    pub fn parse(node: &Node) -> Result<Self> {
        let steps = node.as_list().filter(|steps| !steps.is_empty()).unwrap_or(std::slice::from_ref(node));
        steps.iter().map(Step::parse).collect::<Result<_>>().map(Self)
    }

    /// Its text, without the lines that bound it. The inner fault says why there is none.
    pub fn find(&self, text: &str) -> Result<std::result::Result<String, Fault>> {
        let all: Vec<_> = text.split_inclusive('\n').collect();
        let mut lines = &all[..];
        for step in &self.0 {
            match step.narrow(lines)? {
                Some(within) => lines = within,
                None => {
                    let fault = Fault::new(format!("there is no section {}", step.name()));
                    return Ok(Err(match step {
                        Step::Heading(heading) => fault.suggesting(heading, lines.iter().map(|line| line.trim())),
                        Step::Between { .. } => fault,
                    }));
                }
            }
        }
        Ok(Ok(lines.concat()))
    }

    pub fn name(&self) -> String {
        self.0.iter().rev().map(Step::name).collect::<Vec<_>>().join(" in ")
    }
}

impl Step {
    fn parse(node: &Node) -> Result<Self> {
        if node.as_map().is_none() {
            let heading = node.text().map(str::trim).filter(|heading| !heading.is_empty());
            let wanted = "a heading, a map of 'from' and 'to', or a list of those";
            return Ok(Self::Heading(heading.ok_or_else(|| node.must_be("'section'", wanted))?.to_owned()));
        }
        node.unknown_keys("a section", &["from", "to"]).strict().or(())?;
        let from = node.get("from").ok_or_else(|| Fault::new("a section has no 'from'").at(&node.at))?;
        let to = node.get("to").map(|to| pattern::parse(to, "'to'")).transpose()?;
        Ok(Self::Between { from: pattern::parse(from, "'from'")?, to })
    }

    fn name(&self) -> String {
        match self {
            Self::Heading(heading) => format!("'{heading}'"),
            Self::Between { from, .. } => format!("/{}/", from.as_str()),
        }
    }

    fn narrow<'a>(&self, lines: &'a [&'a str]) -> Result<Option<&'a [&'a str]>> {
        let mut starts = Vec::new();
        for (place, line) in lines.iter().enumerate() {
            let is_start = match self {
                Self::Heading(heading) => line.trim() == heading,
                Self::Between { from, .. } => is_match(from, unended(line))?,
            };
            starts.extend(is_start.then_some(place));
        }
        let start = match starts[..] {
            [] => return Ok(None),
            [start] => start,
            _ => {
                let fault = Fault::new(format!("{} lines could start the section {}", starts.len(), self.name()));
                return Err(fault.help("list an enclosing section before it, or use 'from' and 'to'").into());
            }
        };
        let rest = &lines[start + 1..];
        for (place, line) in rest.iter().enumerate() {
            let is_end = match self {
                Self::Heading(heading) if is_bracketed(heading) => is_bracketed(line.trim()),
                Self::Heading(_) => has_content(line) && indentation(line) <= indentation(lines[start]),
                Self::Between { to: Some(to), .. } => is_match(to, unended(line))?,
                Self::Between { to: None, .. } => false,
            };
            if is_end {
                return Ok(Some(&rest[..place]));
            }
        }
        Ok(Some(rest))
    }
}

fn unended(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

fn is_bracketed(line: &str) -> bool {
    line.starts_with('[') && line.ends_with(']')
}

/// Templates indent blank lines and comments anyhow.
fn has_content(line: &str) -> bool {
    line.trim_start().chars().next().is_some_and(|first| first != '#')
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
