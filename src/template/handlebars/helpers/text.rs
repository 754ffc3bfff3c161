//! Helpers that build and cut strings.

use std::net::Ipv4Addr;

use super::Takes::{Integer, List, Text};
use super::runtime::as_text;
use super::size::{MAX_VALUES, text_fits, too_large};
use super::{Helper, Outcome, integer_of, items_of, text_of};
use crate::yaml::Value;

pub const HELPERS: &[Helper] = &[
    Helper::new("concat", &[Text], |a| join(a, "", "concat")).repeating(),
    Helper::new("join", &[List, Text], |a| join(items_of(&a[0]), text_of(&a[1]), "join")),
    Helper::new("wrap", &[List, Text, Text], wrap),
    Helper::new("split", &[Text, Text], |a| split(text_of(&a[0]), text_of(&a[1]))),
    Helper::new("replace", &[Text, Text, Text], |a| replace(text_of(&a[0]), text_of(&a[1]), text_of(&a[2]))),
    Helper::new("indent", &[Text, Integer], |a| indent(text_of(&a[0]), integer_of(&a[1]))),
    Helper::new("trim", &[Text], |a| Ok(text_of(&a[0]).trim_matches([' ', '\t', '\r', '\n']).into())),
    Helper::new("upper", &[Text], |a| Ok(text_of(&a[0]).to_ascii_uppercase().into())),
    Helper::new("lower", &[Text], |a| Ok(text_of(&a[0]).to_ascii_lowercase().into())),
    Helper::new("starts_with", &[Text, Text], |a| Ok(text_of(&a[0]).starts_with(text_of(&a[1])).into())),
    Helper::new("cidr_host", &[Text, Integer], |a| cidr_host(text_of(&a[0]), integer_of(&a[1]))),
];

pub fn join(items: &[Value], separator: &str, helper: &str) -> Outcome {
    text_fits(items.iter().map(|item| text_of(item).len() + separator.len()).sum())?;
    Ok(items.iter().map(|item| as_text(item, helper)).collect::<Result<Vec<_>, _>>()?.join(separator).into())
}

fn wrap(arguments: &[Value]) -> Outcome {
    let (items, before, after) = (items_of(&arguments[0]), text_of(&arguments[1]), text_of(&arguments[2]));
    text_fits(items.iter().map(|item| before.len() + text_of(item).len() + after.len()).sum())?;
    let wrapped = items.iter().map(|item| Ok(format!("{before}{}{after}", as_text(item, "wrap")?).into()));
    wrapped.collect::<Result<Vec<_>, String>>().map(Value::list)
}

fn split(text: &str, separator: &str) -> Outcome {
    if separator.is_empty() {
        return Err("'split' needs a separator that is not empty".to_owned());
    }
    if text.matches(separator).nth(MAX_VALUES).is_some() {
        return Err(too_large());
    }
    Ok(Value::list(text.split(separator).filter(|_| !text.is_empty()).map(Value::from)))
}

fn replace(text: &str, old: &str, new: &str) -> Outcome {
    if old.is_empty() {
        return Err("'replace' needs text to find that is not empty".to_owned());
    }
    text_fits(text.len() + text.matches(old).count() * new.len())?;
    Ok(text.replace(old, new).into())
}

/// Indents every line that is not empty.
pub fn indent(text: &str, width: i128) -> Outcome {
    let width = u8::try_from(width).map_err(|_| "'indent' needs a width from 0 to 255")?;
    let margin = " ".repeat(width.into());
    text_fits(text.len() + text.lines().count() * margin.len())?;
    let lines = text.split_inclusive('\n').flat_map(|line| [if line == "\n" { "" } else { &margin }, line]);
    Ok(lines.collect::<String>().into())
}

/// The address that lies `offset` into an IPv4 network.
fn cidr_host(network: &str, offset: i128) -> Outcome {
    let parsed = network.split_once('/').and_then(|(address, prefix)| {
        Some((address.parse::<Ipv4Addr>().ok()?, (0..=32).find(|bits: &u32| bits.to_string() == prefix)?))
    });
    let (address, prefix) = parsed.ok_or("'cidr_host' needs an IPv4 network such as 10.0.0.0/24")?;
    let size = 1i128 << (32 - prefix);
    if !(0..size).contains(&offset) {
        return Err("'cidr_host' is asked for an address beyond the network".to_owned());
    }
    Ok(Ipv4Addr::from_bits((i128::from(address.to_bits()) / size * size + offset) as u32).to_string().into())
}
