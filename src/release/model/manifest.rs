//! A release's manifest: `release.MF` in a tarball, or `NAME-VERSION.yml` in a release folder.

use std::path::Path;

use super::artifact::{Artifact, ArtifactKind};
use super::name::check_name;
use super::scalar::scalar;
use crate::fault::{Faults, Position, Result};
use crate::yaml::{self, Node};

pub const RELEASE_MANIFEST: &str = "release.MF";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReleaseManifest {
    pub name: String,
    pub version: String,
    pub commit_hash: String,
    pub uncommitted_changes: bool,
    pub no_compression: bool,
    /// A director exported it, and left out the licence and the packages that no job needs.
    pub is_compiled: bool,
    pub artifacts: Vec<Artifact>,
}

impl ReleaseManifest {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_node(&yaml::read(path)?)
    }

    /// Reads the `release.MF` of the tarball that messages call `origin`.
    pub fn parse(source: &[u8], origin: &str) -> Result<Self> {
        Self::from_node(&yaml::parse(source, &Position::file(format!("{origin}/{RELEASE_MANIFEST}")))?)
    }

    fn from_node(node: &Node) -> Result<Self> {
        const WHAT: &str = "the release manifest";
        let name = node.text_at("name", WHAT)?;
        check_name("release", name, &node.at)?;
        let version = node.text_at("version", WHAT)?;
        check_name("version", version, &node.at)?;
        let mut artifacts = Vec::new();
        for kind in ArtifactKind::ALL {
            let nodes = match kind {
                ArtifactKind::License => node.get(kind.key()).map(std::slice::from_ref).unwrap_or_default(),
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
            is_compiled: node.get(ArtifactKind::CompiledPackage.key()).is_some()
                && node.list_at(ArtifactKind::Package.key())?.is_empty(),
            artifacts: Faults::gather(artifacts)?,
        })
    }

    pub fn of_kind(&self, kind: ArtifactKind) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(move |artifact| artifact.kind == kind)
    }

    /// Source and compiled packages alike.
    pub fn packages(&self) -> impl Iterator<Item = &Artifact> {
        self.of_kind(ArtifactKind::Package).chain(self.of_kind(ArtifactKind::CompiledPackage))
    }

    pub fn to_yaml(&self) -> String {
        let mut text = String::new();
        for (key, value) in [("name", &self.name), ("version", &self.version), ("commit_hash", &self.commit_hash)] {
            text += &format!("{key}: {}\n", scalar(value));
        }
        text += &format!("uncommitted_changes: {}\n", self.uncommitted_changes);
        for kind in ArtifactKind::ALL {
            let entries: String = self.of_kind(kind).map(Artifact::to_yaml).collect();
            if !entries.is_empty() {
                text += &format!("{}:\n{entries}", kind.key());
            }
        }
        text + &format!("no_compression: {}\n", self.no_compression)
    }
}
