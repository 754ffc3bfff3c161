//! Settings that several steps have, or that are checked as they are read.

use std::path::PathBuf;

use http::Uri;
use serde::{Deserialize, Deserializer};

use super::checked;

/// An http or https URL, with no user or password.
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Url(#[cfg_attr(test, schemars(with = "String"))] pub Uri);

impl Url {
    pub fn parse(text: &str) -> Result<Url, &'static str> {
        let is_usable = |url: &Uri| {
            let has_plain_host = url.authority().is_some_and(|authority| !authority.as_str().contains('@'));
            matches!(url.scheme_str(), Some("http" | "https")) && has_plain_host
        };
        let url = text.parse().ok().filter(is_usable);
        url.map(Url).ok_or("expected a URL such as http://127.0.0.1:8080/, with no user or password")
    }
}

impl<'de> Deserialize<'de> for Url {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
        checked::text(deserializer, Url::parse)
    }
}

/// HOST:PORT
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Address(pub String);

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Address, D::Error> {
        checked::text(deserializer, |text| match text.rsplit_once(':') {
            Some((host, port)) if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() => {
                Ok(Address(text.to_owned()))
            }
            _ => Err("expected an address such as 127.0.0.1:8080"),
        })
    }
}

/// A program and its arguments. No shell reads them.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Vec<String>")]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
}

impl TryFrom<Vec<String>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<CommandLine, Self::Error> {
        let (program, arguments) = words.split_first().ok_or("`run` is empty: list a program and its arguments")?;
        Ok(CommandLine { program: program.clone(), arguments: arguments.to_vec() })
    }
}

/// A label selector that names one instance's Node.
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Selector(pub String);

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Selector, D::Error> {
        checked::text(deserializer, |text| match text.trim() {
            "" => Err("an empty selector would match every node"),
            _ => Ok(Selector(text.to_owned())),
        })
    }
}

/// The PEM files to check a server with, and to show it.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Tls {
    /// Without one, the system's roots.
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// The name that the server's certificate must have, if that is not the URL's host.
    pub server_name: Option<String>,
    /// Takes any certificate.
    #[serde(default)]
    pub insecure: bool,
}
