//! `package vendor`: takes a package and all that it depends on from another release, by fingerprint.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::finalize::Published;
use super::history::History;
use super::make::Part;
use super::package::LOCK_FILE;
use super::record::manifest::{Artifact, Kind, Manifest};
use super::record::{check_name, scalar};
use super::store::in_parallel;
use super::workspace::{Session, Workspace};
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;

/// Takes `package` from the newest release built in `source`, and gives it and its dependencies as they are now known.
pub fn vendor(session: Session, package: &str, source: &Path, prefix: Option<&str>) -> Result<Vec<Artifact>> {
    Workspace::run(session, |workspace| {
        let mut origin = Workspace::open(Session { dir: source, ..session })?;
        let (_, manifest) = History::read(source, &origin.release_name(None)?)?.newest().ok_or_else(|| {
            Fault::new(format!("no release has been built in {}", source.display()))
                .help(format!("run `boshpack release build --dir {}` first", source.display()))
        })?;
        let manifest = Manifest::read(&manifest)?;
        let originals = with_dependencies(&manifest, package)?;
        workspace.report.status(format!("Vendoring from {} {}", manifest.name, manifest.version));

        // The other release's archives come through our own handle on the cache, which notices damage and growth.
        origin.cache = workspace.cache.clone();
        let rename = |name: &String| prefix.map_or_else(|| name.clone(), |prefix| format!("{prefix}-{name}"));
        let _lock = workspace.lock()?;
        let parts = in_parallel(&originals, |original| {
            let (name, needs) = (rename(&original.name), original.needs.iter().map(rename).collect());
            check_name("package", &name, &Position::default())?;
            let Part { artifact, archive } = Part::listed(&origin, original)?;
            Ok(Part { artifact: Artifact { name, needs, ..artifact }, archive })
        })?;
        Published::record(workspace, &Published::upload(workspace, &parts, false)?)?;
        Faults::gather(parts.into_iter().map(|part| lock(workspace, &part.artifact).map(|()| part.artifact)))
    })
}

fn with_dependencies<'a>(manifest: &'a Manifest, package: &'a str) -> Result<Vec<&'a Artifact>> {
    let mut found = BTreeMap::new();
    let mut wanted = vec![package];
    while let Some(name) = wanted.pop() {
        let artifact = manifest.of_kind(Kind::Package).find(|artifact| artifact.name == name).ok_or_else(|| {
            Fault::new(format!("{} {} has no package '{name}'", manifest.name, manifest.version))
                .suggesting(name, manifest.of_kind(Kind::Package).map(|artifact| &artifact.name))
        })?;
        if found.insert(name, artifact).is_none() {
            wanted.extend(artifact.needs.iter().map(String::as_str));
        }
    }
    Ok(found.into_values().collect())
}

/// Leaves the package's folder holding only a `spec.lock`. bosh deletes what else was there; this sets it aside.
fn lock(workspace: &Workspace, artifact: &Artifact) -> Result<()> {
    let mut text = format!("name: {}\nfingerprint: {}\n", scalar(&artifact.name), scalar(&artifact.fingerprint));
    if !artifact.needs.is_empty() {
        text += "dependencies:\n";
        text.extend(artifact.needs.iter().map(|need| format!("- {}\n", scalar(need))));
    }
    let folder = workspace.dir.join("packages").join(&artifact.name);
    files::write_durably(&folder.join(LOCK_FILE), text.as_bytes(), 0o644)?;

    let entries = fs::read_dir(&folder).or_cannot("read", &folder)?.flatten();
    let others: Vec<_> = entries.filter(|entry| entry.file_name() != LOCK_FILE).collect();
    if others.is_empty() {
        return Ok(());
    }
    let parent = workspace.state_folder()?.join("replaced-packages");
    let kept = fs::create_dir_all(&parent)
        .and_then(|()| tempfile::Builder::new().prefix(&format!("{}-", artifact.name)).tempdir_in(&parent));
    let kept = kept.or_cannot("create a folder in", &parent)?.keep();
    for entry in others {
        fs::rename(entry.path(), kept.join(entry.file_name())).or_cannot("move", entry.path())?;
    }
    let warning = Fault::warning(format!("{} held a package of this release's own", folder.display()));
    workspace.report.warn(warning.note(format!("its files are now in {}", kept.display())));
    Ok(())
}
