//! Turns a bundle into the folder of a job that stock bosh builds.

use super::bundle::{BundleFiles, MANIFEST};
use super::layout::{SOURCES, is_handlebars, template_path};
use super::manifest;
use super::spec::Spec;
use crate::fault::{Position, Result};
use crate::template::Source;

/// By path within the job's folder.
pub fn plain_folder(name: &str, mut files: BundleFiles) -> Result<BundleFiles> {
    let mut spec_file = files.remove(MANIFEST).expect("a bundle has its manifest");
    if files.contains_key(&format!("{SOURCES}spec")) {
        // bosh would not pack them.
        files.retain(|path, _| !path.starts_with(SOURCES));
        let mut spec =
            Spec::parse(Source::new(Position::file(format!("{name}/{MANIFEST}")), spec_file.content), false)?;
        rename_compiled_templates(&mut spec, &mut files);
        spec_file.content = manifest::write_as_spec(&spec).into_bytes();
    }
    files.insert("spec".to_owned(), spec_file);
    Ok(files)
}

/// They hold ERB now, and under their old names boshpack would take them for Handlebars.
fn rename_compiled_templates(spec: &mut Spec, files: &mut BundleFiles) {
    let compiled = files.clone();
    for entry in spec.templates.iter_mut().filter(|entry| is_handlebars(&entry.source, &entry.destination)) {
        let old_path = template_path(&entry.source);
        let mut stem = entry.source.trim_end_matches(".hbs").to_owned();
        while files.contains_key(&template_path(&format!("{stem}.erb"))) {
            stem += "-compiled";
        }
        entry.source = stem + ".erb";
        files.remove(&old_path);
        files.insert(template_path(&entry.source), compiled[&old_path].clone());
    }
}
