//! `release compile`: a release's tarball with its packages compiled.

use std::collections::BTreeMap;
use std::path::Path;

use super::compile::{Compiler, Packages};
use super::engine::Engine;
use super::engine::stemcell::{HOST, Stemcell, label_of_tarball};
use crate::fault::{Fault, Result};
use crate::release::{self, ArtifactKind, Built, Contents, Reporter};

/// Compiles what the jobs of the tarball from `source` need. `label` is the stemcell's `OS/VERSION`, if the user says.
pub fn export(
    source: impl FnOnce() -> Result<std::path::PathBuf>,
    stemcell: &str,
    label: Option<&str>,
    tarball: Option<&Path>,
    report: &dyn Reporter,
) -> Result<Built> {
    if stemcell == HOST {
        let fault = Fault::new("'host' is no stemcell, so no director could use what is compiled on it");
        return Err(fault.help("give a stemcell's image, or a warden stemcell's tarball").into());
    }
    let (engine, source) = (Engine::find()?, source()?);
    let (release, compiler) =
        (Contents::open(&source)?, Compiler { engine: &engine, report, label: "boshpack=export" });
    if release.packages()?.values().flatten().any(|package| package.kind == ArtifactKind::CompiledPackage) {
        return Err(Fault::new(format!("{} is compiled already", source.display())).help("give its sources").into());
    }
    let root = engine.stemcell(stemcell, report)?;
    let label = match label {
        Some(label) => label.to_owned(),
        None if Path::new(stemcell).is_file() => label_of_tarball(Path::new(stemcell))?,
        None => label_of_image(&compiler, &root, stemcell)?,
    };

    let mut packages = Packages::default();
    for job in release.jobs()? {
        for name in job.spec.needed_packages(&release.name) {
            packages.want(&release, &name, &root, report)?;
        }
    }
    let archives = compiler.compile(&packages, &Vec::from_iter(packages.all().map(|(_, key)| key)))?;
    let compiled: BTreeMap<_, _> = packages.all().map(|(name, key)| (name.to_owned(), archives[key].clone())).collect();
    release::export(&source, &label, &compiled, tarball)
}

fn label_of_image(compiler: &Compiler, root: &Stemcell, name: &str) -> Result<String> {
    let label = compiler.in_container(root, name, |agent| agent.call(&["stemcell_label"]))?;
    if label.is_empty() {
        let fault = Fault::new(format!("the image {name} does not say which stemcell it is"));
        return Err(fault.help("name it with --as OS/VERSION, such as --as ubuntu-noble/1.5").into());
    }
    Ok(String::from_utf8_lossy(&label).trim().to_owned())
}
