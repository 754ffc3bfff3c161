//! Helpers that write a value in another language: JSON, YAML, shell, base64 and command-line flags.

use std::fmt::Write;

use base64::Engine;

use super::Takes::{Any, Map, Text};
use super::runtime::{as_text, print};
use super::{Helper, Outcome, collections, entries_of, items_of, size, text, text_of};
use crate::yaml::Value;

pub const HELPERS: &[Helper] = &[
    Helper::new("json", &[Any], |a| written(json, &a[0])),
    Helper::new("pretty_json", &[Any], |a| written(pretty_json, &a[0])),
    Helper::new("yaml", &[Any], |a| written(yaml, &a[0])),
    Helper::new("sh", &[Text], |a| sh(text_of(&a[0]))),
    Helper::new("base64", &[Text], |a| Ok(base64::engine::general_purpose::STANDARD.encode(text_of(&a[0])).into())),
    Helper::new("flags", &[Map], flags).repeating(),
];

/// Text that is escaped can be six times as long, so what cannot fit is refused before it is written.
fn written(write: fn(&Value) -> String, value: &Value) -> Outcome {
    let mut bytes = 0;
    value.each_scalar(&mut |scalar| {
        bytes += text_of(scalar).chars().map(|c| if c < ' ' { 6 } else { 1 }).sum::<usize>()
    });
    size::text_fits(bytes).map(|()| write(value).into())
}

/// Compact JSON that is also YAML, for which some more characters are escaped than JSON alone asks.
pub fn json(value: &Value) -> String {
    let mut out = String::new();
    write_json(value, &mut out);
    out
}

pub fn json_string(text: &str) -> String {
    json(&text.into())
}

fn write_json(value: &Value, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Text(text) | Value::Symbol(text) => quote(text, out),
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_json(item, out);
            }
            out.push(']');
        }
        Value::Map(entries) => {
            out.push('{');
            for (index, (key, item)) in entries.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                quote(key, out);
                out.push(':');
                write_json(item, out);
            }
            out.push('}');
        }
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => drop(print(value, out)),
    }
}

/// Laid out as Ruby's `JSON.pretty_generate` does it.
fn pretty_json(value: &Value) -> String {
    let mut out = String::new();
    write_pretty_json(value, "\n", &mut out);
    out
}

/// `new_line` has the indentation of the line on which the value starts.
fn write_pretty_json(value: &Value, new_line: &str, out: &mut String) {
    let (brackets, members): (_, Vec<_>) = match value {
        Value::List(items) if !items.is_empty() => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Map(entries) if !entries.is_empty() => {
            (['{', '}'], entries.iter().map(|(key, item)| (Some(key), item)).collect())
        }
        _ => return write_json(value, out),
    };
    let inner_line = format!("{new_line}  ");
    for (index, (key, item)) in members.into_iter().enumerate() {
        // Indentation can make it far longer than the value. What is too long is refused, so it need not be whole.
        if size::text_fits(out.len()).is_err() {
            return;
        }
        out.push(if index == 0 { brackets[0] } else { ',' });
        out.push_str(&inner_line);
        if let Some(key) = key {
            quote(key, out);
            out.push_str(": ");
        }
        write_pretty_json(item, &inner_line, out);
    }
    out.push_str(new_line);
    out.push(brackets[1]);
}

fn quote(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// Block style, with no line break at the end.
pub fn yaml(value: &Value) -> String {
    let is_block = |value: &Value| !items_of(value).is_empty() || entries_of(value).next().is_some();
    let nested = |value: &Value| yaml(value).replace('\n', "\n  ");
    let lines: Vec<_> = match value {
        Value::Text(text) if is_plain_word(text) => return text.to_string(),
        Value::List(items) if is_block(value) => items.iter().map(|item| format!("- {}", nested(item))).collect(),
        Value::Map(entries) if is_block(value) => {
            let entry = |(key, item): (&std::sync::Arc<str>, &Value)| match (yaml(&Value::Text(key.clone())), item) {
                (key, Value::List(_)) if is_block(item) => format!("{key}:\n{}", yaml(item)),
                (key, Value::Map(_)) if is_block(item) => format!("{key}:\n  {}", nested(item)),
                (key, _) => format!("{key}: {}", yaml(item)),
            };
            entries.iter().map(entry).collect()
        }
        _ => return json(value),
    };
    lines.join("\n")
}

/// Whether every YAML parser, of either version, reads this text without quotes as the same string.
fn is_plain_word(text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_./-".contains(c))
        && !KEYWORDS.iter().any(|keyword| text.eq_ignore_ascii_case(keyword))
}

fn sh(text: &str) -> Outcome {
    if text.contains('\0') {
        return Err("'sh' cannot put a NUL in a shell word".to_owned());
    }
    Ok(format!("'{}'", text.replace('\'', r"'\''")).into())
}

fn flags(maps: &[Value]) -> Outcome {
    let merged = collections::merge(maps);
    let flags = entries_of(&merged).map(|(name, value)| Ok(format!("--{}", setting(name, value)?).into()));
    flags.collect::<Result<Vec<_>, String>>().map(Value::list)
}

/// `name`, `name=value`, `name=a,b` or `name=key=value,key=value`.
fn setting(name: &str, value: &Value) -> Result<String, String> {
    let parts = match value {
        Value::Null => return Ok(name.to_owned()),
        Value::List(_) => value.clone(),
        Value::Map(entries) if entries.values().all(|item| item.get("order").is_some()) => {
            let ranked = entries.iter().map(|(key, item)| {
                let value = item.get("value").cloned().unwrap_or(Value::Text(key.clone()));
                Value::list([item.get("order").cloned().unwrap_or_default(), value])
            });
            let sorted = collections::sort(&ranked.collect::<Vec<_>>(), Some(&Value::Int(0)))?;
            Value::list(items_of(&sorted).iter().map(|pair| items_of(pair)[1].clone()))
        }
        Value::Map(entries) => {
            let pairs = entries.iter().map(|(key, item)| match item {
                Value::Null => Ok(Value::Text(key.clone())),
                _ => Ok(format!("{key}={}", as_text(item, "flags")?).into()),
            });
            Value::list(pairs.collect::<Result<Vec<_>, String>>()?)
        }
        _ => Value::list([value.clone()]),
    };
    Ok(format!("{name}={}", text_of(&text::join(items_of(&parts), ",", "flags")?)))
}
