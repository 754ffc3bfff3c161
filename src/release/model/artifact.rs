//! An artifact: a job, a package or the licence of a release.

use std::fmt;

use super::digest::Digest;
use super::name::check_name;
use super::scalar::scalar;
use crate::fault::{Fault, Faults, Result};
use crate::yaml::Node;

/// In the order in which a release holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ArtifactKind {
    Job,
    Package,
    CompiledPackage,
    License,
}

impl ArtifactKind {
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
    pub kind: ArtifactKind,
    pub name: String,
    /// The fingerprint again, in all but the oldest releases.
    pub version: String,
    pub fingerprint: String,
    /// The digest of its archive, as written.
    pub digest: String,
    /// A job's packages, or a package's dependencies.
    pub needs: Vec<String>,
    /// `OS/VERSION`, for a compiled package.
    pub stemcell: Option<String>,
}

impl Artifact {
    pub fn new(kind: ArtifactKind, name: &str, fingerprint: String, needs: Vec<String>) -> Self {
        let (name, version) = (name.to_owned(), fingerprint.clone());
        Self { kind, name, version, fingerprint, digest: String::new(), needs, stemcell: None }
    }

    /// Where its archive is within a release's tarball.
    pub fn archive_path(&self) -> String {
        match self.kind {
            ArtifactKind::License => "license.tgz".to_owned(),
            kind => format!("{}/{}.tgz", kind.key(), self.name),
        }
    }

    pub fn parsed_digest(&self) -> Result<Digest> {
        let fault = || Fault::new(format!("the digest of {self} is neither SHA-1 hex nor 'sha256:' and hex")).into();
        Digest::parse(&self.digest).ok_or_else(fault)
    }

    pub fn parse(kind: ArtifactKind, node: &Node) -> Result<Self> {
        let what = format!("the {}", kind.noun());
        let name = if kind == ArtifactKind::License { kind.key() } else { node.text_at("name", &what)? };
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

    pub fn to_yaml(&self) -> String {
        let mut text = String::new();
        if self.kind != ArtifactKind::License {
            text += &format!("- name: {}\n", scalar(&self.name));
        }
        for (key, value) in [("version", &self.version), ("fingerprint", &self.fingerprint), ("sha1", &self.digest)] {
            text += &format!("  {key}: {}\n", scalar(value));
        }
        if let Some(stemcell) = &self.stemcell {
            text += &format!("  stemcell: {}\n", scalar(stemcell));
        }
        if self.kind != ArtifactKind::License {
            let empty_list = if self.needs.is_empty() { " []" } else { "" };
            text += &format!("  {}:{empty_list}\n", self.kind.needs_key());
            text.extend(self.needs.iter().map(|need| format!("  - {}\n", scalar(need))));
        }
        text
    }
}

/// "package 'etcd'".
impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ArtifactKind::License => f.write_str("the license"),
            kind => write!(f, "{} '{}'", kind.noun(), self.name),
        }
    }
}
