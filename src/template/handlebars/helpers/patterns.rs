//! Helpers that search with a regular expression, which `dialect` has written so that it means the same to Ruby.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Instant;

use regex::{Captures, Regex, RegexBuilder};

use super::Takes::Text;
use super::size::{MAX_VALUES, text_fits, too_large};
use super::{Helper, Outcome, dialect, items_of, text_of};
use crate::fault::Fault;
use crate::template::failure::{TIME_LIMIT, out_of_time};
use crate::template::handlebars::tree::Expr;
use crate::yaml::Value;

pub const HELPERS: &[Helper] = &[
    Helper::new("regex_match", &[Text, Text], first_match).prepared_by(prepare),
    Helper::new("regex_find_all", &[Text, Text], find_all).prepared_by(prepare),
    Helper::new("regex_replace", &[Text, Text, Text], replace).prepared_by(prepare),
];

/// A search takes time in proportion to this size times that of the text.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// Checks the pattern while the job is built, and turns a replacement into a list of texts and groups' numbers.
fn prepare(arguments: &mut [Expr]) -> Result<(), Fault> {
    let Expr::Literal(Value::Text(written)) = &arguments[1] else {
        return Err(Fault::new("a pattern must be a string in quotes")
            .help("patterns are checked when the job is built; 'contains' and 'replace' take any text"));
    };
    let pattern = dialect::shared(written)?;
    let groups = compiled(&pattern).map_err(Fault::new)?.captures_len();
    arguments[1] = Expr::Literal(pattern.into());
    if let Some(replacement) = arguments.get_mut(2) {
        *replacement = match &*replacement {
            Expr::Literal(Value::Text(written)) => Expr::Literal(replacement_parts(written, groups)?),
            // A backslash in a supplied value stays text.
            other => super::call("list", [other.clone()]),
        };
    }
    Ok(())
}

fn replacement_parts(written: &str, groups: usize) -> Result<Value, Fault> {
    let (mut parts, mut rest) = (Vec::new(), written);
    while let Some((before, after)) = rest.split_once('\\') {
        let escaped = match after.bytes().next() {
            Some(b'\\') => "\\".into(),
            Some(digit @ b'0'..=b'9') if usize::from(digit - b'0') < groups => usize::from(digit - b'0').into(),
            Some(digit @ b'0'..=b'9') => {
                return Err(Fault::new(format!("the pattern has no group {}", char::from(digit))));
            }
            _ => return Err(Fault::new("in a replacement, a backslash must come before a digit or a backslash")),
        };
        parts.extend([before.into(), escaped]);
        rest = &after[1..];
    }
    parts.push(rest.into());
    Ok(Value::list(parts))
}

fn compiled(pattern: &str) -> Result<Arc<Regex>, String> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    let mut known = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(regex) = known.get(pattern) {
        return Ok(regex.clone());
    }
    let regex = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build();
    let regex = Arc::new(regex.map_err(|_| dialect::TOO_LARGE)?);
    known.insert(pattern.to_owned(), regex.clone());
    Ok(regex)
}

fn first_match(arguments: &[Value]) -> Outcome {
    let Some(groups) = compiled(text_of(&arguments[1]))?.captures(text_of(&arguments[0])) else {
        return Ok(Value::Null);
    };
    text_fits(groups.iter().flatten().map(|group| group.len()).sum())?;
    Ok(Value::list(groups.iter().map(|group| group.map(|group| group.as_str()).into())))
}

/// Goes through the matches as Ruby does, which unlike the library takes an empty one just after another.
fn each_match(arguments: &[Value], mut visit: impl FnMut(&Captures) -> Result<(), String>) -> Result<(), String> {
    let (text, regex) = (text_of(&arguments[0]), compiled(text_of(&arguments[1]))?);
    let (mut start, started) = (0, Instant::now());
    while let Some(groups) = regex.captures_at(text, start) {
        visit(&groups)?;
        let found = groups.get_match();
        start = found.end();
        if found.is_empty() {
            let Some(next) = text[start..].chars().next() else { break };
            start += next.len_utf8();
        }
        // Each search is linear, but each may read to the end before it settles for a short match.
        if started.elapsed() > TIME_LIMIT {
            return Err(out_of_time().message);
        }
    }
    Ok(())
}

fn find_all(arguments: &[Value]) -> Outcome {
    let mut found = Vec::new();
    each_match(arguments, |groups| {
        found.push(groups[0].into());
        if found.len() > MAX_VALUES { Err(too_large()) } else { Ok(()) }
    })?;
    Ok(Value::list(found))
}

fn replace(arguments: &[Value]) -> Outcome {
    let (text, mut out, mut copied) = (text_of(&arguments[0]), String::new(), 0);
    each_match(arguments, |groups| {
        out += &text[copied..groups.get_match().start()];
        copied = groups.get_match().end();
        items_of(&arguments[2]).iter().try_for_each(|part| {
            out += match part {
                Value::Int(number) => groups.get(*number as usize).map_or("", |group| group.as_str()),
                _ => text_of(part),
            };
            text_fits(out.len())
        })
    })?;
    Ok((out + &text[copied..]).into())
}
