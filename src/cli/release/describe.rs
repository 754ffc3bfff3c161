//! Manifests and file lists, as text and as JSON.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::cli::Output;
use crate::cli::output::{counted, table};
use crate::fault::Result;
use crate::release::{
    Artifact, ArtifactKind, Digest, FileMode, FingerprintedFile, ListedArtifact, ReleaseManifest, Unseen,
};

pub(super) const COMMIT_ADVICE: &str = "commit .final_builds/ and releases/";

/// "redis 1+dev.2 with 1 job and 2 packages".
pub(super) fn summary(manifest: &ReleaseManifest) -> String {
    let (jobs, packages) = (manifest.of_kind(ArtifactKind::Job).count(), manifest.packages().count());
    format!("{} {} with {} and {}", manifest.name, manifest.version, counted(jobs, "job"), counted(packages, "package"))
}

/// Prints the files and folders that were made for the release or package `name`.
pub(in crate::cli) fn created(output: &Output, name: &str, paths: &[PathBuf]) -> Result<()> {
    let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    output
        .result(|| json!({ "name": name, "created": paths }), || paths.iter().map(|path| format!("{path}\n")).collect())
}

pub(in crate::cli) fn artifact_json(artifact: &Artifact) -> Json {
    let mut fields = json!({ "name": artifact.name, "fingerprint": artifact.fingerprint, "digest": artifact.digest });
    if artifact.kind != ArtifactKind::License {
        fields[artifact.kind.needs_key()] = json!(artifact.needs);
    }
    if let Some(stemcell) = &artifact.stemcell {
        fields["stemcell"] = json!(stemcell);
    }
    fields
}

/// The manifest, with the `path` of its file under `key`.
pub(super) fn manifest_json(manifest: &ReleaseManifest, key: &str, path: &Path) -> Json {
    let mut fields = json!({
        "name": manifest.name,
        "version": manifest.version,
        "commit_hash": manifest.commit_hash,
        "uncommitted_changes": manifest.uncommitted_changes,
        key: path.to_string_lossy(),
    });
    for kind in ArtifactKind::ALL {
        let mut artifacts = manifest.of_kind(kind).map(artifact_json);
        fields[kind.key()] = if kind == ArtifactKind::License { json!(artifacts.next()) } else { artifacts.collect() };
    }
    fields
}

pub(in crate::cli) fn artifact_table<'a>(
    kind: ArtifactKind,
    artifacts: impl IntoIterator<Item = &'a Artifact>,
) -> String {
    let last = if kind == ArtifactKind::CompiledPackage { "STEMCELL" } else { "" };
    let rows = artifacts.into_iter().map(|artifact| {
        let Artifact { name, fingerprint, needs, stemcell, .. } = artifact.clone();
        [name, fingerprint, needs.join(", "), stemcell.unwrap_or_default()]
    });
    table([&kind.noun().to_uppercase(), "FINGERPRINT", &kind.needs_key().to_uppercase(), last], rows)
}

pub(super) fn manifest_text(manifest: &ReleaseManifest) -> String {
    let dirty = if manifest.uncommitted_changes { ", with uncommitted changes" } else { "" };
    let mut text = format!(
        "Name     {}\nVersion  {}\nCommit   {}{dirty}\n",
        manifest.name, manifest.version, manifest.commit_hash
    );
    text.extend(manifest.of_kind(ArtifactKind::License).map(|license| format!("License  {}\n", license.fingerprint)));
    for kind in [ArtifactKind::Job, ArtifactKind::Package, ArtifactKind::CompiledPackage] {
        if manifest.of_kind(kind).next().is_some() {
            text += &format!("\n{}", artifact_table(kind, manifest.of_kind(kind)));
        }
    }
    text
}

pub(super) fn mode_name(mode: FileMode) -> Option<&'static str> {
    match mode {
        FileMode::Plain => Some("0644"),
        FileMode::Executable => Some("0755"),
        FileMode::Symlink => Some("link"),
        FileMode::Ignored => None,
    }
}

/// A path from someone else's tarball may hold control characters.
pub(super) fn printable(path: &Path) -> String {
    path.to_string_lossy().chars().map(|c| if c.is_control() { '?' } else { c }).collect()
}

pub(super) fn items_json(items: &[ListedArtifact]) -> Json {
    let file = |FingerprintedFile { path, digest, mode }: &FingerprintedFile| {
        json!({
            "path": path.to_string_lossy(),
            "mode": mode_name(*mode),
            "digest": Digest::Sha256(*digest).to_string(),
        })
    };
    let each = items.iter().map(|ListedArtifact { artifact, files, unseen, .. }| {
        let files = if *unseen == Some(Unseen::Vendored) { Json::Null } else { files.iter().map(file).collect() };
        json!({ "kind": artifact.kind.noun(), "name": artifact.name, "fingerprint": artifact.fingerprint, "files": files })
    });
    each.collect()
}

pub(super) fn items_text(items: &[ListedArtifact]) -> String {
    let mut text = String::new();
    for ListedArtifact { artifact, files, unseen, .. } in items {
        let vendored = if *unseen == Some(Unseen::Vendored) { " (vendored)" } else { "" };
        text += &format!("{} {} {}{vendored}\n", artifact.kind.noun(), artifact.name, artifact.fingerprint);
        for FingerprintedFile { path, digest, mode } in files {
            text +=
                &format!("  {:4} {} {}\n", mode_name(*mode).unwrap_or("-"), hex::encode(&digest[..6]), printable(path));
        }
    }
    text
}
