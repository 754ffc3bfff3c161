//! A release's manifest: `release.MF` in a tarball, or `NAME-VERSION.yml` in a release folder.

use std::fmt;
use std::path::Path;

use super::{check_name, scalar};
use crate::fault::{Fault, Faults, Position, Result};
use crate::release::digest::Digest;
use crate::yaml::{self, Node};

pub(in crate::release) const RELEASE_MANIFEST: &str = "release.MF";

/// In the order in which a release holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Job,
    Package,
    CompiledPackage,
    License,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Job, Self::Package, Self::CompiledPackage, Self::License];

    /// Its key in a manifest, and its folder in a tarball or an index.
    pub fn key(self) -> &'static str {
        match self {
            Self::Job => "jobs",
            Self::Package => "packages",
            Self::CompiledPackage => "compiled_packages",
            Self::License => "license",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Package => "package",
            Self::CompiledPackage => "compiled package",
            Self::License => "license",
        }
    }

    /// The key that lists the packages it needs.
    pub fn needs_key(self) -> &'static str {
        if self == Self::Job { "packages" } else { "dependencies" }
    }
}

/// A job, a package or the licence, as a manifest lists it. They sort in a manifest's order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Artifact {
    pub kind: Kind,
    pub name: String,
    /// The fingerprint again, in all but the oldest releases.
    pub version: String,
    pub fingerprint: String,
    /// The digest of its tarball, as written.
    pub digest: String,
    /// A job's packages, or a package's dependencies.
    pub needs: Vec<String>,
    /// `OS/VERSION`, for a compiled package.
    pub stemcell: Option<String>,
}

impl Artifact {
    pub(in crate::release) fn new(kind: Kind, name: &str, fingerprint: String, needs: Vec<String>) -> Self {
        let (name, version) = (name.to_owned(), fingerprint.clone());
        Self { kind, name, version, fingerprint, digest: String::new(), needs, stemcell: None }
    }

    /// Where its tarball is within the release's.
    pub fn member(&self) -> String {
        match self.kind {
            Kind::License => "license.tgz".to_owned(),
            kind => format!("{}/{}.tgz", kind.key(), self.name),
        }
    }

    pub(in crate::release) fn parsed_digest(&self) -> Result<Digest> {
        let fault = || Fault::new(format!("the digest of {self} is neither SHA-1 hex nor 'sha256:' and hex")).into();
        Digest::parse(&self.digest).ok_or_else(fault)
    }

    fn parse(kind: Kind, node: &Node) -> Result<Self> {
        let what = format!("the {}", kind.noun());
        let name = if kind == Kind::License { kind.key() } else { node.text_at("name", &what)? };
        check_name(kind.noun(), name, &node.at)?;
        let version = node.text_at("version", &what)?;
        let needs = node.list_at(kind.needs_key())?.iter();
        Ok(Self {
            kind,
            name: name.to_owned(),
            version: version.to_owned(),
            fingerprint: node.get("fingerprint").and_then(Node::text).unwrap_or(version).to_owned(),
            digest: node.text_at("sha1", &what)?.to_owned(),
            needs: Faults::gather(needs.map(|need| need.want_text("a package's name").map(str::to_owned)))?,
            stemcell: node.get("stemcell").and_then(Node::text).map(str::to_owned),
        })
    }

    fn to_yaml(&self) -> String {
        let listed = self.kind != Kind::License;
        let mut text = if listed { format!("- name: {}\n", scalar(&self.name)) } else { String::new() };
        let fields = [("version", &self.version), ("fingerprint", &self.fingerprint), ("sha1", &self.digest)];
        for (key, value) in fields.into_iter().chain(self.stemcell.iter().map(|stemcell| ("stemcell", stemcell))) {
            text += &format!("  {key}: {}\n", scalar(value));
        }
        if listed {
            text += &format!("  {}:{}\n", self.kind.needs_key(), if self.needs.is_empty() { " []" } else { "" });
            text.extend(self.needs.iter().map(|need| format!("  - {}\n", scalar(need))));
        }
        text
    }
}

/// "package 'etcd'".
impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::License => f.write_str("the license"),
            kind => write!(f, "{} '{}'", kind.noun(), self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub commit_hash: String,
    pub uncommitted_changes: bool,
    pub no_compression: bool,
    /// A director exported it, and left out the licence and the packages that no job needs.
    pub is_compiled: bool,
    pub artifacts: Vec<Artifact>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_node(&yaml::read(path)?)
    }

    /// Reads the `release.MF` of the tarball that messages call `origin`.
    pub(in crate::release) fn parse(source: &[u8], origin: &str) -> Result<Self> {
        Self::from_node(&yaml::parse(source, &Position::file(format!("{origin}/{RELEASE_MANIFEST}")))?)
    }

    fn from_node(node: &Node) -> Result<Self> {
        const WHAT: &str = "the release manifest";
        let name = node.text_at("name", WHAT)?;
        check_name("release", name, &node.at)?;
        let version = node.text_at("version", WHAT)?;
        check_name("version", version, &node.at)?;
        let mut artifacts = Vec::new();
        for kind in Kind::ALL {
            let nodes = match kind {
                Kind::License => node.get(kind.key()).map(std::slice::from_ref).unwrap_or_default(),
                _ => node.list_at(kind.key())?,
            };
            artifacts.extend(nodes.iter().map(|node| Artifact::parse(kind, node)));
        }
        let flag = |key: &str| node.get(key).map_or(Ok(false), |value| value.want_bool(&format!("'{key}'")));
        Ok(Self {
            name: name.to_owned(),
            version: version.to_owned(),
            commit_hash: node.get("commit_hash").and_then(Node::text).unwrap_or_default().to_owned(),
            uncommitted_changes: flag("uncommitted_changes")?,
            no_compression: flag("no_compression")?,
            is_compiled: node.get(Kind::CompiledPackage.key()).is_some()
                && node.list_at(Kind::Package.key())?.is_empty(),
            artifacts: Faults::gather(artifacts)?,
        })
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(move |artifact| artifact.kind == kind)
    }

    /// Source and compiled packages alike.
    pub fn packages(&self) -> impl Iterator<Item = &Artifact> {
        self.of_kind(Kind::Package).chain(self.of_kind(Kind::CompiledPackage))
    }

    pub(in crate::release) fn to_yaml(&self) -> String {
        let mut text = String::new();
        for (key, value) in [("name", &self.name), ("version", &self.version), ("commit_hash", &self.commit_hash)] {
            text += &format!("{key}: {}\n", scalar(value));
        }
        text += &format!("uncommitted_changes: {}\n", self.uncommitted_changes);
        for kind in Kind::ALL {
            let entries: String = self.of_kind(kind).map(Artifact::to_yaml).collect();
            if !entries.is_empty() {
                text += &format!("{}:\n{entries}", kind.key());
            }
        }
        text + &format!("no_compression: {}\n", self.no_compression)
    }
}
