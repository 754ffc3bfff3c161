//! Settings that several steps have, or that are checked as they are read.

use std::path::PathBuf;

use http::Uri;
use serde::Deserialize;

/// An http or https URL, with no user or password.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Url(#[cfg_attr(test, schemars(with = "String"))] pub Uri);

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Url, Self::Error> {
        match text.parse::<Uri>() {
            Ok(url)
                if matches!(url.scheme_str(), Some("http" | "https"))
                    && url.authority().is_some_and(|authority| !authority.as_str().contains('@')) =>
            {
                Ok(Url(url))
            }
            _ => Err("expected a URL such as http://127.0.0.1:8080/, with no user or password"),
        }
    }
}

/// HOST:PORT
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Address(pub String);

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Address, Self::Error> {
        match text.rsplit_once(':') {
            Some((host, port)) if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() => {
                Ok(Address(text))
            }
            _ => Err("expected an address such as 127.0.0.1:8080"),
        }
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
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Selector(pub String);

impl TryFrom<String> for Selector {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Selector, Self::Error> {
        if text.trim().is_empty() { Err("an empty selector would match every node") } else { Ok(Selector(text)) }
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
