//! `config/blobs.yml`: the large files that a release keeps in a blobstore instead of in git.

use std::path::{Path, PathBuf};

use super::table::{Change, Table};
use super::{read_optional, scalar};
use crate::fault::{Fault, Faults, Position, Result};
use crate::paths;
use crate::release::digest::Digest;
use crate::yaml::{Node, go};

pub(in crate::release) const BLOBS_FILE: &str = "config/blobs.yml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// Its key in the file, as written.
    pub name: String,
    /// Where it lives below `blobs/`.
    pub path: PathBuf,
    pub size: u64,
    /// Absent until it is uploaded.
    pub object_id: Option<String>,
    pub digest: Digest,
    pub at: Position,
}

impl Blob {
    /// Where below `blobs/` a blob called `name` lives.
    pub(in crate::release) fn path_for(name: &str, at: &Position) -> Result<PathBuf> {
        if paths::stays_inside(name) {
            return Ok(paths::cleaned(name).into());
        }
        let fault = Fault::new(format!("the blob path '{name}' leaves blobs/")).at(at);
        Err(fault.help("give a relative path, such as go/go1.25.tar.gz").into())
    }

    fn parse(key: &Node, node: &Node) -> Result<Self> {
        let name = key.key_text();
        let what = format!("blob '{name}'");
        let digest = Digest::parse(node.text_at("sha", &what)?).ok_or_else(|| {
            Fault::new(format!("the 'sha' of {what} is neither SHA-1 hex nor 'sha256:' and hex")).at(&key.at)
        })?;
        let size = node.get("size").map_or(Ok(0), |size| {
            size.as_int()
                .and_then(|size| size.try_into().ok())
                .ok_or_else(|| size.must_be("'size'", "a count of bytes"))
        })?;
        let object_id = node.get("object_id").and_then(Node::text).filter(|id| !id.is_empty()).map(str::to_owned);
        let path = Self::path_for(name, &key.at)?;
        Ok(Self { name: name.to_owned(), path, size, object_id, digest, at: key.at.clone() })
    }
}

/// Every blob, by name.
pub(in crate::release) fn read(release_dir: &Path, warnings: &mut Faults) -> Result<Vec<Blob>> {
    let document = read_optional(&release_dir.join(BLOBS_FILE), warnings)?;
    if document.is_null() {
        return Ok(Vec::new());
    }
    let entries = document.want_map("the list of blobs")?.iter();
    let mut blobs = Faults::gather(entries.map(|(key, node)| Blob::parse(key, node)))?;
    blobs.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(blobs)
}

/// Adds or replaces the records of `blobs`, in one write.
pub(in crate::release) fn record<'a>(release_dir: &Path, blobs: impl IntoIterator<Item = &'a Blob>) -> Result<()> {
    let change = |blob: &'a Blob| {
        let mut fields = vec![("size", blob.size.to_string())];
        fields.extend(blob.object_id.as_deref().map(|id| ("object_id", scalar(id))));
        fields.push(("sha", scalar(&blob.digest.to_string())));
        Change { key: &blob.name, fields }
    };
    apply(release_dir, &blobs.into_iter().map(change).collect::<Vec<_>>())
}

pub(in crate::release) fn forget(release_dir: &Path, blob: &Blob) -> Result<()> {
    apply(release_dir, &[Change { key: &blob.name, fields: Vec::new() }])
}

fn apply(release_dir: &Path, changes: &[Change]) -> Result<()> {
    Table { path: &release_dir.join(BLOBS_FILE), under: None, footer: "", order: go::key_order }.apply(changes)
}
