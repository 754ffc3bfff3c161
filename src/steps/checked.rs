//! Reads a setting whose text must have some form.

use std::fmt;

use serde::de::{Deserializer, Error, Visitor};

/// serde's own `try_from` would place a mistake at the map around the setting, and not name it.
pub fn text<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<T, D::Error> {
    deserializer.deserialize_str(Parser(parse))
}

struct Parser<T>(fn(&str) -> Result<T, &'static str>);

impl<T> Visitor<'_> for Parser<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}
