//! The values that templates see. Cloning one is cheap, so that thousands of instances can share a link.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::ser::{Serialize, Serializer};

pub type Map = IndexMap<Arc<str>, Value, foldhash::fast::RandomState>;

/// Equality is Ruby's, except that an integer never equals a float. Maps are equal in any order.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    /// Always finite: the director can store no other.
    Float(f64),
    Text(Arc<str>),
    /// What the director makes of manifest text that starts with a colon. This holds the text after the colon.
    Symbol(Arc<str>),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
}

impl Value {
    /// A map with these entries, in this order.
    pub fn map<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(Arc::new(items.into_iter().collect()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(entries) = self { Some(entries) } else { None }
    }

    /// The value under `key`, if this is a map and the value is there and not null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key).filter(|value| !value.is_null())
    }

    /// Follows a dotted name through maps to a value that is not null.
    pub fn lookup(&self, name: &str) -> Option<&Value> {
        name.split('.').try_fold(self, |value, key| value.get(key))
    }

    /// Stores `value` under a dotted name, making the maps on the way. Fails with the length of the part of the
    /// name that holds something other than a map.
    pub fn store(&mut self, name: &str, value: Value) -> Result<(), usize> {
        let (mut place, mut followed) = (self, 0usize);
        for key in name.split('.') {
            if matches!(place, Self::Null | Self::Bool(false)) {
                *place = Self::Map(Arc::default());
            }
            let Self::Map(entries) = place else { return Err(followed.saturating_sub(1)) };
            place = Arc::make_mut(entries).entry(key.into()).or_default();
            followed += key.len() + 1;
        }
        *place = value;
        Ok(())
    }

    /// The type for a message, with its article: "a list".
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Text(_) | Self::Symbol(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }

    /// A copy with `change` applied to every scalar.
    pub fn map_scalars(&self, change: &impl Fn(&Value) -> Value) -> Value {
        match self {
            Self::List(items) => Self::list(items.iter().map(|item| item.map_scalars(change))),
            Self::Map(entries) => {
                Self::map(entries.iter().map(|(key, value)| (key.clone(), value.map_scalars(change))))
            }
            scalar => change(scalar),
        }
    }

    /// Calls `visit` on every scalar.
    pub fn each_scalar<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        match self {
            Self::List(items) => items.iter().for_each(|item| item.each_scalar(visit)),
            Self::Map(entries) => entries.values().for_each(|value| value.each_scalar(visit)),
            scalar => visit(scalar),
        }
    }

    /// Every string and number within it, as a template prints it.
    pub fn texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        self.each_scalar(&mut |scalar| match scalar {
            Self::Text(text) | Self::Symbol(text) => texts.push(text.to_string()),
            Self::Int(number) => texts.push(number.to_string()),
            Self::Float(number) => texts.push(ruby_float(*number)),
            _ => {}
        });
        texts
    }
}

/// The shortest digits that name a finite `value`, as `-1.5` and a power of ten.
pub(super) fn scientific(value: f64) -> (String, i32) {
    let shortest = format!("{value:e}");
    // Where two such texts are equally near, that one rounds up. Ruby and Go round to even, as a set precision does.
    let decimals =
        shortest.bytes().take_while(|byte| *byte != b'e').filter(u8::is_ascii_digit).count().saturating_sub(1);
    let nearest = format!("{value:.decimals$e}");
    let written = if nearest.parse() == Ok(value) { nearest } else { shortest };
    let (mantissa, exponent) = written.split_once('e').unwrap_or((&written, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or_default())
}

/// A float as Ruby prints it: `2.0`, `1.0e+15`, `1.0e-05`.
pub fn ruby_float(value: f64) -> String {
    let (mantissa, exponent) = scientific(value);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    let decimals = digits - 1 - exponent;
    // Ruby pads a whole number with zeros only up to 15 digits.
    if exponent >= -4 && (decimals > 0 || exponent < 15) {
        return format!("{value:.*}", decimals.max(1) as usize);
    }
    let point = if digits == 1 { ".0" } else { "" };
    format!("{mantissa}{point}e{exponent:+03}")
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        Self::Int(value as i128)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// As Ruby's `to_json` has it, a symbol is its name.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(value) => out.serialize_bool(*value),
            Self::Int(value) => match (i64::try_from(*value), u64::try_from(*value)) {
                (Ok(value), _) => out.serialize_i64(value),
                (_, Ok(value)) => out.serialize_u64(value),
                _ => out.serialize_f64(*value as f64),
            },
            Self::Float(value) => out.serialize_f64(*value),
            Self::Text(text) | Self::Symbol(text) => out.serialize_str(text),
            Self::List(items) => items.serialize(out),
            Self::Map(entries) => entries.serialize(out),
        }
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        match json {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(value) => Self::Bool(*value),
            serde_json::Value::Number(number) => {
                number.as_i128().map(Self::Int).or(number.as_f64().map(Self::Float)).unwrap_or_default()
            }
            serde_json::Value::String(text) => text.as_str().into(),
            serde_json::Value::Array(items) => Self::list(items.iter().map(Self::from)),
            serde_json::Value::Object(entries) => Self::map(entries.iter().map(|(key, item)| (&**key, item.into()))),
        }
    }
}
