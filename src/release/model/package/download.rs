//! A package's `downloads`: files that the compilation VM fetches, unless the build embeds them.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use reqwest::Url;

use crate::fault::{Fault, Position, Result};
use crate::paths;
use crate::release::model::digest::Digest;
use crate::yaml::Node;

/// Defines the shell function that each generated line calls. Every package with downloads holds this text, so a
/// change to it changes their fingerprints.
const FETCH_FUNCTION: &str = include_str!("download.sh");

/// What becomes of packages' `downloads`.
#[derive(Clone, Debug, Default)]
pub struct DownloadOptions {
    /// Fetch them now and put them in the release.
    pub embed: bool,
    pub mirrors: Vec<Mirror>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    /// Where `packaging` finds the file.
    pub path: PathBuf,
    pub url: Url,
    pub digest: Digest,
    pub at: Position,
}

impl Download {
    pub fn parse(node: &Node) -> Result<Self> {
        const WHAT: &str = "the download";
        let fault = |key: &str, message: String| Fault::new(message).at(&node.get(key).unwrap_or(node).at);
        let written = node.text_at("path", WHAT)?;
        node.unknown_keys(WHAT, &["path", "url", "sha256", "sha512"]).strict().or(())?;

        let path = paths::descending(Path::new(written)).unwrap_or_default();
        if path.as_os_str().is_empty() || written.contains(char::is_control) {
            let fault = fault("path", format!("the download's path '{}' leaves the package", written.escape_debug()));
            return Err(fault.help("give a relative path with no '..'").into());
        }
        let url = web_address(node.text_at("url", WHAT)?).map_err(|why| fault("url", format!("'url' {why}")))?;
        let (algorithm, digits, hex) = match (node.get("sha256"), node.get("sha512")) {
            (Some(hex), None) => ("sha256", 64, hex),
            (None, Some(hex)) => ("sha512", 128, hex),
            _ => return Err(fault("path", format!("download '{written}' needs either 'sha256' or 'sha512'")).into()),
        };
        let digest = Digest::from_hex(algorithm, hex.text().unwrap_or_default())
            .ok_or_else(|| fault(algorithm, format!("'{algorithm}' must be {digits} hex digits")))?;
        Ok(Self { path, url, digest, at: node.at.clone() })
    }

    /// The same download from its host's own mirror, or else from the one for all hosts.
    pub fn mirrored(&self, mirrors: &[Mirror]) -> Result<Self> {
        let host = self.url.host_str().unwrap_or_default();
        // The most exact name wins, and of several mirrors with one name the last.
        let mut names = vec![Some(host.to_owned()), None];
        if let Some(port) = self.url.port() {
            names.insert(0, Some(format!("{host}:{port}")));
        }
        let mirror = names.iter().find_map(|name| mirrors.iter().rfind(|mirror| mirror.host == *name));
        let Some(mirror) = mirror else { return Ok(self.clone()) };
        let base = mirror.base.replace(Mirror::HOST, host);
        let query = self.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let url = web_address(&format!("{}{}{query}", base.trim_end_matches('/'), self.url.path()));
        Ok(Self { url: url.map_err(|why| Fault::new(format!("the mirror of {host} {why}")))?, ..self.clone() })
    }

    /// The address as a message may show it.
    pub fn shown_url(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }
}

/// A URL that can be downloaded, or what is wrong with it. That never quotes it, since it may hold credentials.
pub fn web_address(text: &str) -> std::result::Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("is not a URL: {error}"))?;
    if matches!(url.scheme(), "http" | "https") { Ok(url) } else { Err("must start with https:// or http://".into()) }
}

/// `URL`, which stands in for the scheme and host of every download, or `HOST=URL` for those of one host.
#[derive(Clone, Debug)]
pub struct Mirror {
    host: Option<String>,
    base: String,
}

impl Mirror {
    /// Stands for the download's own host, for a mirror that keeps a folder for each.
    const HOST: &str = "{host}";

    pub fn has_credentials(&self) -> bool {
        let url = web_address(&self.base.replace(Self::HOST, "host"));
        url.is_ok_and(|url| url.password().is_some() || !url.username().is_empty())
    }
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (host, base) = match text.split_once('=') {
            Some((host, base)) if !host.contains('/') => (Some(host.to_ascii_lowercase()), base),
            _ => (None, text),
        };
        let url = web_address(&base.replace(Self::HOST, "host")).map_err(|why| format!("a download mirror {why}"))?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err("a download mirror cannot hold '?' or '#'".into());
        }
        Ok(Self { host, base: base.to_owned() })
    }
}

/// The author's `packaging`, with lines ahead of it that fetch and check each download.
pub fn packaging_that_fetches(downloads: &[Download], script: &[u8]) -> Vec<u8> {
    let word = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let calls = downloads.iter().map(|Download { path, url, digest, .. }| {
        let path = word(&format!("./{}", path.display()));
        format!("boshpack_download {path} {} {} {} || exit 1\n", word(url.as_str()), digest.algorithm(), digest.hex())
    });
    // git may check this file out with either line ending.
    let function = FETCH_FUNCTION.replace('\r', "");
    [function.as_bytes(), calls.collect::<String>().as_bytes(), b"\n", script].concat()
}
