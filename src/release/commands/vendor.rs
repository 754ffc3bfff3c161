//! `package vendor`: takes a package and all that it depends on from another release, by fingerprint.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::publish::{add_to_final_index, upload_missing};
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;
use crate::release::model::{
    Artifact, ArtifactKind, LOCK_FILE, PRE_PACKAGING, PackageSpec, ReleaseManifest, check_name, scalar,
};
use crate::release::packing::PackedArtifact;
use crate::release::storage::{History, Invocation, STATE_FOLDER, Stage, Workspace, in_parallel, index};

/// Takes `package` from the newest release built in `source`, and gives it and its dependencies as they are now known.
pub fn vendor(invocation: Invocation, package: &str, source: &Path, prefix: Option<&str>) -> Result<Vec<Artifact>> {
    Workspace::run(invocation, |workspace| {
        let mut origin = Workspace::open(Invocation { dir: source, ..invocation })?;
        let (_, manifest_path) = History::read(source, &origin.release_name(None)?)?.newest().ok_or_else(|| {
            Fault::new(format!("no release has been built in {}", source.display()))
                .help(format!("run `boshpack release build --dir {}` first", source.display()))
        })?;
        let manifest = ReleaseManifest::read(&manifest_path)?;
        let originals = with_dependencies(&manifest, package)?;
        if manifest_path.starts_with(source.join(STATE_FOLDER)) {
            check_scripts_ran_in(&origin, &originals)?;
        }
        workspace.report.status(format!("Vendoring from {} {}", manifest.name, manifest.version));

        // The other release's archives come through our own handle on the cache, which notices damage and growth.
        origin.cache = workspace.cache.clone();
        let rename = |name: &String| prefix.map_or_else(|| name.clone(), |prefix| format!("{prefix}-{name}"));
        let _lock = workspace.lock()?;
        let artifacts = in_parallel(&originals, |original| {
            let (name, needs) = (rename(&original.name), original.needs.iter().map(rename).collect());
            check_name("package", &name, &Position::default())?;
            let PackedArtifact { artifact, archive } = PackedArtifact::from_manifest(&origin, original)?;
            Ok(PackedArtifact { artifact: Artifact { name, needs, ..artifact }, archive })
        })?;
        add_to_final_index(workspace, &upload_missing(workspace, &artifacts, false)?)?;
        Faults::gather(artifacts.into_iter().map(|packed| lock(workspace, &packed.artifact).map(|()| packed.artifact)))
    })
}

/// Vendoring publishes a dev build's packages, and boshpack 0.1 let one hold what a script made for another release.
fn check_scripts_ran_in(origin: &Workspace, packages: &[&Artifact]) -> Result<()> {
    let (specs, _) = PackageSpec::read_all(origin.dir);
    let with_script = specs.iter().filter(|spec| spec.pre_packaging().is_some());
    let with_script: HashSet<&str> = with_script.map(|spec| spec.name.as_str()).collect();
    let mut faults = Faults::new();
    for package in packages.iter().filter(|package| with_script.contains(package.name.as_str())) {
        let is_final = index::find_build(origin.dir, Stage::Final, package)?.is_some();
        if !is_final && !origin.pre_packaged().holds(&package.name, &package.parsed_digest()?) {
            let folder = origin.dir.display();
            let fault = Fault::new(format!("nothing shows that the {PRE_PACKAGING} of {package} was run in {folder}"));
            faults.push(fault.help(format!("run `boshpack release build --dir {folder}` first")));
        }
    }
    faults.or(())
}

fn with_dependencies<'a>(manifest: &'a ReleaseManifest, package: &'a str) -> Result<Vec<&'a Artifact>> {
    let by_name: HashMap<&str, &Artifact> =
        manifest.of_kind(ArtifactKind::Package).map(|p| (p.name.as_str(), p)).collect();
    let mut found = BTreeMap::new();
    let mut wanted = vec![package];
    while let Some(name) = wanted.pop() {
        let artifact = *by_name.get(name).ok_or_else(|| {
            Fault::new(format!("{} {} has no package '{name}'", manifest.name, manifest.version))
                .suggesting(name, manifest.of_kind(ArtifactKind::Package).map(|artifact| &artifact.name))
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
