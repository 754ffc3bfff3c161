//! How Go's yaml.v2, which the bosh CLI uses, types plain scalars, writes them back and orders keys.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(&'a str),
}

/// The value of a scalar written without quotes. Timestamps stay text.
pub fn resolve(text: &str) -> Typed<'_> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Typed::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Typed::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Typed::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Typed::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Typed::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Typed::Float(f64::NEG_INFINITY),
        _ if text.starts_with('.') => float(text).map_or(Typed::Text(text), Typed::Float),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') => {
            let bare = text.replace('_', "");
            integer(&bare).map(Typed::Int).or_else(|| float(&bare).map(Typed::Float)).unwrap_or(Typed::Text(text))
        }
        _ => Typed::Text(text),
    }
}

/// An integer that fits 64 bits, signed or not, in the base that its prefix names.
fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    (unsigned == text || i64::try_from(value).is_ok()).then_some(value)
}

fn float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// A float as Go writes it: `2`, `1.5`, `1e+06`.
pub fn format_float(value: f64) -> String {
    if !value.is_finite() {
        return if value.is_nan() {
            ".nan"
        } else if value > 0.0 {
            ".inf"
        } else {
            "-.inf"
        }
        .to_owned();
    }
    let (mantissa, exponent) = super::value::scientific(value);
    if (-4..6).contains(&exponent) { value.to_string() } else { format!("{mantissa}e{exponent:+03}") }
}

/// Whether Go writes this string in double quotes because, without them, it would read back as another type.
pub fn looks_like_another_type(text: &str) -> bool {
    text == "<<" || !matches!(resolve(text), Typed::Text(_)) || is_timestamp(text) || is_base_60(text)
}

/// Whether Go writes this string with no quotes, in a block map or list.
pub fn writes_plain(text: &str) -> bool {
    let starts_like_syntax = text.starts_with("---")
        || text.starts_with("...")
        || text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["-", "?"]
            .iter()
            .any(|mark| text.strip_prefix(mark).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')));
    let holds_syntax = text.contains(": ") || text.contains(" #") || text.ends_with([':', ' ']);
    let on_one_line = text.chars().all(|c| is_printable(c) && !matches!(c, '\n' | '\u{2028}' | '\u{2029}'));
    !starts_like_syntax && !holds_syntax && on_one_line && !looks_like_another_type(text)
}

/// Whether Go writes this character as it is. It escapes tabs and everything beyond the basic plane.
pub fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

fn is_timestamp(text: &str) -> bool {
    let (date, time) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    if !super::psych::is_date(date) {
        return false;
    }
    let clock = time.get(1..).unwrap_or_default().trim_start_matches(' ');
    let (clock, zone) = clock.split_at(clock.find(['Z', '+', '-']).unwrap_or(clock.len()));
    let (whole, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let fields: Vec<_> = whole.split(':').map(|field| super::psych::digits(field, 1..=2)).collect();
    let is_clock = matches!(fields[..], [Some(0..24), Some(0..60), Some(0..60)])
        && !fraction.is_empty()
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let is_zone = zone == "Z"
        || matches!(zone.as_bytes(), [b'+' | b'-', b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'6', b'0'..=b'9']);
    time.is_empty() || (is_clock && if time.starts_with(' ') { zone.is_empty() } else { is_zone })
}

fn is_base_60(text: &str) -> bool {
    super::psych::base_60_fields(text).is_some()
}

/// The order of string keys in a map that Go wrote: non-letters before letters, and runs of digits as numbers.
pub fn key_order(left: &str, right: &str) -> Ordering {
    let Some(((offset, a), b)) = left.char_indices().zip(right.chars()).find(|((_, a), b)| a != b) else {
        return left.len().cmp(&right.len());
    };
    if a.is_alphabetic() || b.is_alphabetic() {
        return (a.is_alphabetic(), a).cmp(&(b.is_alphabetic(), b));
    }
    // After a digit other than zero, the zeros that follow are part of the number's size.
    let shared_digits = left[..offset].bytes().rev().take_while(u8::is_ascii_digit);
    let start = i64::from((a == '0' || b == '0') && shared_digits.into_iter().any(|digit| digit != b'0'));
    let run = |text: &str| {
        let digits = text[offset..].bytes().take_while(u8::is_ascii_digit);
        digits.fold((start, 0), |(sum, count), d| (sum.wrapping_mul(10).wrapping_add(i64::from(d - b'0')), count + 1))
    };
    (run(left), a).cmp(&(run(right), b))
}

/// Sorts by [`key_order`]. That order is not transitive for every set of keys (`a2`, `a12`, `a1b`), which the standard
/// sort may punish with a panic, so this is a plain merge sort. Starting from byte order makes the result repeatable.
pub fn sort_by_key_order<T>(items: &mut [T], key: impl Fn(&T) -> &str) {
    items.sort_by(|a, b| key(a).cmp(key(b)));
    let mut order = merged((0..items.len()).collect(), &|a, b| key_order(key(&items[a]), key(&items[b])).is_le());
    for place in 0..items.len() {
        // An item that began before `place` has been swapped away since, and `order` leads to where it went.
        let mut wanted = order[place];
        while wanted < place {
            wanted = order[wanted];
        }
        order[place] = wanted;
        items.swap(place, wanted);
    }
}

fn merged(mut indexes: Vec<usize>, in_order: &impl Fn(usize, usize) -> bool) -> Vec<usize> {
    if indexes.len() < 2 {
        return indexes;
    }
    let mut later = merged(indexes.split_off(indexes.len() / 2), in_order).into_iter().peekable();
    let mut sorted = Vec::new();
    for earlier in merged(indexes, in_order) {
        sorted.extend(std::iter::from_fn(|| later.next_if(|next| !in_order(earlier, *next))));
        sorted.push(earlier);
    }
    sorted.extend(later);
    sorted
}
