//! bosh's indexes: of the jobs and packages that it has built, and of the versions that it has released.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::layout::read_optional;
use super::table::{Table, TableChange};
use crate::fault::{Fault, Faults, Result};
use crate::files;
use crate::release::model::{Artifact, ArtifactKind, ReleaseManifest, Version, scalar};
use crate::yaml::Node;

/// Final indexes are in git and shared with bosh. Dev indexes are bosh's alone, and only read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Dev,
    Final,
}

pub const FINAL_BUILDS: &str = ".final_builds";
pub const FINAL_RELEASES: &str = "releases";

pub struct IndexedBuild {
    pub digest: String,
    pub blobstore_id: Option<String>,
}

fn entries(path: &Path) -> Result<Vec<Node>> {
    Ok(keyed_entries(path)?.into_iter().map(|(_, entry)| entry).collect())
}

fn keyed_entries(path: &Path) -> Result<Vec<(Node, Node)>> {
    // Programs write indexes, so nobody is warned of what they repeat.
    let document = read_optional(path, &mut Faults::new())?;
    if !document.is_null() {
        document.want_map("an index")?;
    }
    let Some(builds) = document.get("builds") else { return Ok(Vec::new()) };
    Ok(builds.want_map("'builds'")?.iter().map(|(key, entry)| (key.clone(), entry.clone())).collect())
}

fn add(path: &Path, key: &str, fields: &[(&'static str, String)]) -> Result<()> {
    apply(path, &[TableChange { key, fields: fields.to_vec() }])
}

fn apply(path: &Path, changes: &[TableChange]) -> Result<()> {
    Table { path, under: Some("builds"), footer: "format-version: \"2\"\n", order: str::cmp }.apply(changes)
}

/// The entries of one index, of either kind, whose versions another lacks.
pub struct IndexAdditions(Vec<(Node, Node)>);

impl IndexAdditions {
    pub fn between(fuller: &Path, other: &Path) -> Result<Option<Self>> {
        let version = |entry: &Node| entry.get("version").and_then(Node::text).map(str::to_owned);
        let known: HashSet<_> = entries(other)?.iter().map(version).collect();
        let mut lacking = keyed_entries(fuller)?;
        lacking.retain(|(_, entry)| version(entry).is_some() && !known.contains(&version(entry)));
        Ok((!lacking.is_empty()).then_some(Self(lacking)))
    }

    pub fn add_to(&self, index: &Path) -> Result<()> {
        let changes = self.0.iter().map(|(key, entry)| {
            let field = |name| Some((name, scalar(entry.get(name)?.text()?)));
            let fields = ["version", "blobstore_id", "sha1"].into_iter().filter_map(field).collect();
            TableChange { key: key.key_text(), fields }
        });
        apply(index, &changes.collect::<Vec<_>>())
    }
}

fn build_index(release_dir: &Path, stage: Stage, artifact: &Artifact) -> PathBuf {
    let folder = release_dir.join(if stage == Stage::Final { FINAL_BUILDS } else { ".dev_builds" });
    let mut folder = folder.join(artifact.kind.key());
    if artifact.kind != ArtifactKind::License {
        folder.push(&artifact.name);
    }
    folder.join("index.yml")
}

/// The build recorded for an artifact's fingerprint.
pub fn find_build(release_dir: &Path, stage: Stage, artifact: &Artifact) -> Result<Option<IndexedBuild>> {
    let entries = entries(&build_index(release_dir, stage, artifact))?;
    let has_fingerprint = |entry: &&Node| entry.get("version").and_then(Node::text) == Some(&artifact.fingerprint);
    let Some(entry) = entries.iter().find(has_fingerprint) else { return Ok(None) };
    Ok(Some(IndexedBuild {
        digest: entry.text_at("sha1", "the index entry")?.to_owned(),
        blobstore_id: entry.get("blobstore_id").and_then(Node::text).map(str::to_owned),
    }))
}

pub fn add_final_build(release_dir: &Path, artifact: &Artifact, blobstore_id: &str) -> Result<()> {
    let fields = [("version", &*artifact.fingerprint), ("blobstore_id", blobstore_id), ("sha1", &artifact.digest)];
    let fields = fields.map(|(key, value)| (key, scalar(value)));
    add(&build_index(release_dir, Stage::Final, artifact), &artifact.fingerprint, &fields)
}

/// The versions of one release, each with its manifest.
pub struct ReleaseIndex {
    folder: PathBuf,
    name: String,
}

impl ReleaseIndex {
    pub fn new(release_dir: &Path, stage: Stage, name: &str) -> Self {
        let folder = release_dir.join(if stage == Stage::Final { FINAL_RELEASES } else { "dev_releases" }).join(name);
        Self { folder, name: name.to_owned() }
    }

    pub fn versions(&self) -> Result<Vec<Version>> {
        Faults::gather(entries(&self.folder.join("index.yml"))?.iter().map(|entry| {
            let text = entry.text_at("version", "the index entry")?;
            text.parse().map_err(|why: String| Fault::new(why).at(&entry.at).into())
        }))
    }

    pub fn manifest_path(&self, version: &str) -> PathBuf {
        self.folder.join(format!("{}-{version}.yml", self.name))
    }

    /// The index comes second, so that it never lists a version with no manifest.
    pub fn add(&self, manifest: &ReleaseManifest) -> Result<()> {
        files::write_durably(&self.manifest_path(&manifest.version), manifest.to_yaml().as_bytes(), 0o644)?;
        let key = uuid::Uuid::new_v4().to_string();
        add(&self.folder.join("index.yml"), &key, &[("version", scalar(&manifest.version))])
    }
}
