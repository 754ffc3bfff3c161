//! How Ruby's Psych, which the director uses, types plain scalars.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed<'a> {
    Null,
    Bool(bool),
    Int(i128),
    /// An integer beyond 128 bits.
    HugeInt,
    Float(f64),
    /// A symbol's name, without the colon that made it one.
    Symbol(&'a str),
    /// A date or a time, which the director refuses to load.
    Timestamp,
    Text,
}

/// The value of a scalar written without quotes.
pub fn resolve(text: &str) -> Typed<'_> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match text.as_bytes() {
        _ if is(&["", "~", "null"]) => Typed::Null,
        _ if is(&["yes", "true", "on"]) => Typed::Bool(true),
        _ if is(&["no", "false", "off"]) => Typed::Bool(false),
        _ if is(&[".inf", "+.inf"]) => Typed::Float(f64::INFINITY),
        _ if is(&["-.inf"]) => Typed::Float(f64::NEG_INFINITY),
        _ if is(&[".nan"]) => Typed::Float(f64::NAN),
        [b':', _, ..] if !text.contains('\n') => Typed::Symbol(symbol_name(&text[1..])),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] if is_date(text) || is_time(text) => Typed::Timestamp,
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => {
            base_60(text).or_else(|| float(text)).or_else(|| integer(text)).unwrap_or(Typed::Text)
        }
        _ => Typed::Text,
    }
}

/// A name in quotes ends at the last matching quote, and whatever follows is lost.
fn symbol_name(name: &str) -> &str {
    let quoted = ['"', '\''].into_iter().find_map(|quote| name.strip_prefix(quote)?.rsplit_once(quote));
    quoted.map_or(name, |(inner, _)| inner.strip_prefix(':').unwrap_or(inner))
}

/// The number that `text` spells in decimal digits, if it has as many as `count` allows.
pub(super) fn digits(text: &str, count: RangeInclusive<usize>) -> Option<u32> {
    text.parse().ok().filter(|_| count.contains(&text.len()) && !text.starts_with('+'))
}

fn date_fields(text: &str) -> Option<(u32, u32, u32)> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    Some((digits(year, 4..=4)?, digits(month, 1..=2)?, digits(day, 1..=2)?))
}

pub(super) fn is_date(text: &str) -> bool {
    date_fields(text).is_some_and(|(year, month, day)| {
        let month = time::Month::try_from(month as u8);
        month.is_ok_and(|month| time::Date::from_calendar_date(year as i32, month, day as u8).is_ok())
    })
}

fn is_time(text: &str) -> bool {
    let Some((date, rest)) = text.strip_prefix('-').unwrap_or(text).split_once(['T', 't', ' ']) else { return false };
    let rest = rest.trim_start_matches(' ');
    let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-', ' ']).unwrap_or(rest.len()));
    let (whole, fraction) = clock.split_once('.').unwrap_or((clock, ""));
    let fields: Vec<_> = whole.split(':').collect();
    let is_clock =
        matches!(fields[..], [h, m, s] if digits(h, 1..=2).and(digits(m, 2..=2)).and(digits(s, 2..=2)).is_some());
    let zone = zone.trim_start_matches(' ');
    let is_offset =
        zone.strip_prefix(['+', '-']).is_some_and(|rest| digits(&rest.replacen(':', "", 1), 1..=4).is_some());
    date_fields(date).is_some() && is_clock && is_made_of(fraction, "") && (zone.is_empty() || zone == "Z" || is_offset)
}

/// Whether `text` holds only decimal digits and characters of `others`.
fn is_made_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit() || others.contains(c))
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// The fields of a number such as `1:30:00.5`, the last with its fraction.
pub(super) fn base_60_fields(text: &str) -> Option<Vec<&str>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let (first, others) = without_sign(whole).split_once(':')?;
    let is_number = first.starts_with(|c: char| c.is_ascii_digit())
        && is_made_of(first, "_")
        && is_made_of(fraction, "_")
        && others.split(':').all(|field| digits(field, 1..=2).is_some_and(|value| value < 60));
    is_number.then(|| text.split(':').collect())
}

/// Psych takes the first field for hours, whether two fields follow or one.
fn base_60(text: &str) -> Option<Typed<'static>> {
    let fields = base_60_fields(text).filter(|fields| fields.len() <= 3)?;
    // Ruby's conversions stop at a doubled underscore, or at one that no digit precedes.
    let number = |field: &str| field.split("__").next()?.split("._").next()?.replace('_', "").parse::<f64>().ok();
    let sum: f64 =
        fields.iter().zip([3600.0, 60.0, 1.0]).map(|(f, unit)| Some(number(f)? * unit)).sum::<Option<_>>()?;
    Some(if text.contains('.') { Typed::Float(sum) } else { Typed::Int(sum as i128) })
}

fn float(text: &str) -> Option<Typed<'static>> {
    let (whole, rest) = without_sign(text).split_once('.')?;
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let is_float = !whole.starts_with(['_', ','])
        && is_made_of(whole, "_,")
        && is_made_of(fraction, "")
        && exponent.starts_with(['+', '-']);
    text.replace([',', '_'], "").parse().ok().filter(|_| is_float).map(Typed::Float)
}

fn integer(text: &str) -> Option<Typed<'static>> {
    let unsigned = without_sign(text);
    let (radix, body) = match unsigned.as_bytes() {
        [b'0', b'x', ..] => (16, &unsigned[2..]),
        [b'0', b'b', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ if unsigned.split([',', '_']).any(str::is_empty) => return None,
        _ => (10, unsigned),
    };
    let body = body.replace([',', '_'], "");
    if body.is_empty() || !body.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Some(i128::from_str_radix(&body, radix).map_or(Typed::HugeInt, |magnitude| Typed::Int(sign * magnitude)))
}
