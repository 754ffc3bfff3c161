//! `config/blobs.yml`: the records of a release's blobs.

use std::path::Path;

use super::layout::{BLOBS_FILE, read_optional};
use super::table::{Table, TableChange};
use crate::fault::{Faults, Result};
use crate::release::model::{Blob, scalar};
use crate::yaml::go;

/// Every blob, by name.
pub fn read(release_dir: &Path, warnings: &mut Faults) -> Result<Vec<Blob>> {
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
pub fn record<'a>(release_dir: &Path, blobs: impl IntoIterator<Item = &'a Blob>) -> Result<()> {
    let change = |blob: &'a Blob| {
        let mut fields = vec![("size", blob.size.to_string())];
        fields.extend(blob.object_id.as_deref().map(|id| ("object_id", scalar(id))));
        fields.push(("sha", scalar(&blob.digest.to_string())));
        TableChange { key: &blob.name, fields }
    };
    apply(release_dir, &blobs.into_iter().map(change).collect::<Vec<_>>())
}

pub fn forget(release_dir: &Path, blob: &Blob) -> Result<()> {
    apply(release_dir, &[TableChange { key: &blob.name, fields: Vec::new() }])
}

fn apply(release_dir: &Path, changes: &[TableChange]) -> Result<()> {
    Table { path: &release_dir.join(BLOBS_FILE), under: None, footer: "", order: go::key_order }.apply(changes)
}
