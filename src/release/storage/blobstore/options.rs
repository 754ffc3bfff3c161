//! A blobstore's options. They hold credentials, so a fault names an option and never shows its value.

use reqwest::header::{HeaderMap, HeaderValue};

use crate::fault::{Fault, Faults, Position, Result};
use crate::release::report::Reporter;
use crate::yaml::{Mapping, Node};

pub struct BlobstoreOptions<'a> {
    entries: &'a Mapping,
    /// Where the provider is named.
    at: &'a Position,
    report: &'a dyn Reporter,
}

impl<'a> BlobstoreOptions<'a> {
    /// Refuses each option that is set but not `supported`.
    pub fn new(entries: &'a Mapping, provider: &'a Node, supported: &[&str], report: &'a dyn Reporter) -> Result<Self> {
        let mut faults = Faults::new();
        for (key, value) in entries.iter() {
            let (option, provider) = (key.key_text(), provider.key_text());
            if holds_something(value) && !supported.contains(&option) {
                let fault = Fault::new(format!("the {provider} blobstore option '{option}' is not supported"));
                let fault = fault.at(&key.at).help(format!("the options are {}", supported.join(", ")));
                faults.push(fault.suggesting(option, supported));
            }
        }
        faults.or(Self { entries, at: &provider.at, report })
    }

    fn get(&self, key: &str) -> Option<&'a Node> {
        self.entries.get(key).filter(|value| holds_something(value))
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn text(&self, key: &str) -> Result<Option<&'a str>> {
        self.get(key).map(|value| value.want_text(&format!("'{key}'"))).transpose()
    }

    pub fn required(&self, key: &str) -> Result<&'a str> {
        self.text(key)?.ok_or_else(|| self.fault(key, "must be set"))
    }

    /// It becomes part of a URL.
    pub fn bucket_name(&self) -> Result<&'a str> {
        let name = self.required("bucket_name")?;
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err(self.fault("bucket_name", "may hold only letters, digits, '-', '_' and '.'"));
        }
        Ok(name)
    }

    /// An option that goes into a request's headers.
    pub fn header(&self, key: &str) -> Result<HeaderValue> {
        HeaderValue::from_str(self.required(key)?).map_err(|_| self.fault(key, "must be one line of text"))
    }

    /// For each pair of an option and a header's name, that header if the option is set.
    pub fn headers(&self, pairs: &[(&str, &'static str)]) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (key, name) in pairs.iter().filter(|(key, _)| self.is_set(key)) {
            headers.insert(*name, self.header(key)?);
        }
        Ok(headers)
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        self.get(key).map_or(Ok(default), |value| value.want_bool(&format!("'{key}'")))
    }

    /// As in bosh, 0 means unset.
    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        match value.as_int().map(u64::try_from) {
            Some(Ok(0)) => Ok(None),
            Some(Ok(number)) => Ok(Some(number)),
            _ => Err(self.fault(key, "must be a whole number")),
        }
    }

    /// "the blobstore option 'KEY' `is`".
    pub fn fault(&self, key: &str, is: &str) -> Faults {
        let at = self.entries.get(key).map_or(self.at, |value| &value.at);
        Fault::new(format!("the blobstore option '{key}' {is}")).at(at).into()
    }

    /// For options that bosh ignores under some `condition`, such as "without 'host'".
    pub fn warn_if_set(&self, keys: &[&str], condition: &str) {
        for key in keys.iter().filter(|key| self.is_set(key)) {
            self.report.warn_of_all(self.fault(key, &format!("has no effect {condition}")).map(Fault::into_warning));
        }
    }
}

fn holds_something(value: &Node) -> bool {
    !value.is_null() && value.text() != Some("")
}
