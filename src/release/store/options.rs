//! A blobstore's options. They hold credentials, so a fault names an option and never shows its value.

use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{Mapping, Node};

pub(super) struct Options<'a> {
    entries: &'a Mapping,
    /// Where the provider is named.
    at: &'a Position,
}

impl<'a> Options<'a> {
    /// Refuses each option that is set but not `supported`.
    pub fn new(entries: &'a Mapping, provider: &'a Node, supported: &[&str]) -> Result<Self> {
        let is_set = |value: &Node| !value.is_null() && value.text() != Some("");
        let others = entries.iter().filter(|(key, value)| is_set(value) && !supported.contains(&key.key_text()));
        let faults = others.map(|(key, _)| {
            let (option, provider) = (key.key_text(), provider.key_text());
            Fault::new(format!("the {provider} blobstore option '{option}' is not supported"))
                .at(&key.at)
                .help(format!("the options are {}", supported.join(", ")))
                .suggesting(option, supported)
        });
        faults.collect::<Faults>().or(Self { entries, at: &provider.at })
    }

    fn get(&self, key: &str) -> Option<&'a Node> {
        self.entries.get(key).filter(|value| !value.is_null() && value.text() != Some(""))
    }

    pub fn text(&self, key: &str) -> Result<Option<&'a str>> {
        self.get(key).map(|value| value.want_text(&format!("'{key}'"))).transpose()
    }

    pub fn required(&self, key: &str) -> Result<&'a str> {
        self.text(key)?.ok_or_else(|| self.fault(key, "must be set"))
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        self.get(key).map_or(Ok(default), |value| value.want_bool(&format!("'{key}'")))
    }

    /// As in bosh, 0 means unset.
    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let number = value.as_int().and_then(|number| u64::try_from(number).ok());
        Ok(Some(number.ok_or_else(|| self.fault(key, "must be a whole number"))?).filter(|number| *number > 0))
    }

    /// "the blobstore option 'KEY' `is`".
    pub fn fault(&self, key: &str, is: &str) -> Faults {
        let at = self.entries.get(key).map_or(self.at, |value| &value.at);
        Fault::new(format!("the blobstore option '{key}' {is}")).at(at).into()
    }
}
