//! A job's bundle: the files of its tarball, which are also all that its fingerprint covers.

use std::collections::BTreeMap;

use super::definition::Job;
use super::layout::{JobFile, JobFiles, MONIT, MONIT_HANDLEBARS, SCHEMA, SOURCES};
use super::spec::{GUARD, Spec, is_valid_name};
use super::{hooks, manifest};
use crate::fault::{Fault, Faults, Position, Result, Rule};
use crate::template::Source;

pub(super) const MANIFEST: &str = "job.MF";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleFile {
    pub content: Vec<u8>,
    pub executable: bool,
}

/// By path within the tarball, without a leading `./`.
pub type BundleFiles = BTreeMap<String, BundleFile>;

#[derive(Debug)]
pub struct Bundle {
    pub name: String,
    /// The spec's packages, and the hooks package if there are hooks.
    pub packages: Vec<String>,
    pub has_hooks: bool,
    pub files: BundleFiles,
    /// What bosh too would build, but a director will refuse or ignore.
    pub warnings: Faults,
}

fn generated(content: impl Into<Vec<u8>>) -> BundleFile {
    BundleFile { content: content.into(), executable: false }
}

impl Job {
    pub fn bundle(&self, release_name: &str) -> Result<Bundle> {
        let mut faults = self.build_faults();
        let has_hooks = !self.spec.hooks.is_empty();
        let release_name = self.release_name.as_deref().unwrap_or(release_name);
        if has_hooks && !is_valid_name(release_name) {
            faults.push(hooks::no_release_name());
        }
        if self.is_compiled() {
            faults.extend(self.spec.refusals.clone());
            faults.extend(self.check_defaults());
        }
        faults.or(())?;

        let packages = self.spec.needed_packages(release_name);
        let files = if self.is_compiled() { self.compiled_files(&packages, release_name) } else { self.plain_files() };
        let refusals = self.spec.refusals.iter().cloned().chain(self.missing_monit());
        let warnings = refusals.map(Fault::into_warning).chain(self.build_warnings()).collect();
        Ok(Bundle { name: self.spec.name.clone(), packages, has_hooks, files, warnings })
    }

    /// The job's own faults, and the lack of a guard.
    pub fn build_faults(&self) -> Faults {
        let unguarded = self.first_addition().filter(|_| !self.spec.is_guarded).map(|(addition, at)| {
            Fault::new(format!("job '{}' uses {addition}, so its spec must list the package '{GUARD}'", self.spec.name))
                .at(at)
                .note("that makes `bosh create-release` stop, where it would otherwise ship the job uncompiled")
                .note("for those who have only bosh, `boshpack release eject` writes the release without it")
                .help(format!("add {GUARD} to 'packages' in {}", self.spec.source.file))
        });
        self.faults.iter().cloned().chain(unguarded).collect()
    }

    /// What the author wrote, and a director will never see or act on.
    pub fn build_warnings(&self) -> Faults {
        let mut warnings = self.spec.warnings.clone();
        let required = self.spec.properties.values().find(|property| property.required);
        if let Some(property) = required.filter(|_| !self.is_compiled() && !self.was_compiled()) {
            let fault = Fault::warning(format!("no director enforces 'required' in job '{}'", self.spec.name))
                .rule(Rule::UnenforcedRequired)
                .note("the job is packed as bosh packs it, and so with no generated schema")
                .help(format!("add {GUARD} to 'packages'"));
            warnings.push(self.spec.fault(fault, &property.at));
        }
        warnings
    }

    /// A compiled job is given an empty `monit`. Giving a plain one that would change its fingerprint.
    pub fn missing_monit(&self) -> Option<Fault> {
        (!self.is_compiled() && !self.files.contains_key(MONIT)).then(|| {
            let fault = Fault::new(format!("job '{}' has no monit file, so a director refuses it", self.spec.name));
            fault.at(&self.spec.source.file).help("add one beside the spec: it is empty if the job has no process")
        })
    }

    fn plain_files(&self) -> BundleFiles {
        let files = self.files.iter().map(|(path, file)| {
            let path = if path == "spec" { MANIFEST } else { path };
            (path.to_owned(), BundleFile { content: file.source.content.to_vec(), executable: file.executable })
        });
        files.collect()
    }

    /// Modes are left out, since a director discards them and a change of one would restart instances for nothing.
    fn compiled_files(&self, packages: &[String], release_name: &str) -> BundleFiles {
        let mut files = BundleFiles::from([(MONIT.to_owned(), generated(""))]);
        let mut sources = vec![("spec".to_owned(), &self.spec.source)];
        for template in &self.templates {
            let code = template.erb().map_or(&template.source.content, |erb| &erb.code);
            let path = if template.path == MONIT_HANDLEBARS { MONIT } else { &template.path };
            files.insert(path.to_owned(), generated(&**code));
            sources.extend(template.is_handlebars().then(|| (template.path.clone(), &template.source)));
        }
        sources.extend(self.partials.iter().map(|(name, source)| (partial_path(name), source)));
        sources.extend(self.files.get(SCHEMA).map(|file| (SCHEMA.to_owned(), &file.source)));
        files.extend(
            sources.into_iter().map(|(path, source)| (format!("{SOURCES}{path}"), generated(&*source.content))),
        );

        let mut launchers = Vec::new();
        for (destination, script) in hooks::launchers(&self.spec, release_name) {
            let source = format!("{GUARD}/{destination}");
            files.insert(format!("templates/{source}"), generated(script));
            launchers.push((source, destination));
        }
        files.insert(MANIFEST.to_owned(), generated(manifest::write(&self.spec, packages, &launchers)));
        files.extend(self.schemas.for_director().map(|schema| (SCHEMA.to_owned(), generated(schema))));
        files
    }

    /// Reads a bundle that messages call `origin`. Its sources are used only if they still compile to these very
    /// files. Otherwise its ERB is, since that is what a director runs.
    pub fn from_bundle(origin: &str, files: BundleFiles) -> Result<Self> {
        let located = |(path, file): (&String, &BundleFile)| {
            let source = Source::new(Position::file(format!("{origin}/{path}")), &file.content[..]);
            let path = if path == MANIFEST { "spec" } else { path };
            (path.to_owned(), JobFile { source, executable: file.executable })
        };
        let shipped: JobFiles = files.iter().filter(|(path, _)| *path != "spec").map(located).collect();
        let no_manifest = || Fault::new(format!("{origin} is not a job bundle: it has no {MANIFEST}"));
        let spec = Spec::parse(shipped.get("spec").ok_or_else(no_manifest)?.source.clone(), false)?;

        let release_name = spec.packages.last().and_then(|package| hooks::release_of_package(&package.name));
        let recompiles = |job: &Job| job.bundle("").is_ok_and(|bundle| bundle.files == files);
        Ok(Self::from_sources(&shipped, release_name).filter(recompiles).unwrap_or_else(|| {
            Self::assemble(spec, shipped, false, &|name| Err(Fault::new(format!("unknown partial '{name}'"))))
        }))
    }

    fn from_sources(shipped: &JobFiles, release_name: Option<&str>) -> Option<Self> {
        let spec = Spec::parse(shipped.get(&format!("{SOURCES}spec"))?.source.clone(), true).ok()?;
        let mut files = shipped.clone();
        files.remove(SCHEMA);
        files.extend(
            shipped.iter().filter_map(|(path, file)| Some((path.strip_prefix(SOURCES)?.to_owned(), file.clone()))),
        );
        if files.contains_key(MONIT_HANDLEBARS) {
            files.remove(MONIT);
        }
        let job = Self::assemble(spec, files.clone(), true, &|name| {
            files.get(&partial_path(name)).map(|file| file.source.clone()).ok_or_else(|| Fault::new("unknown partial"))
        });
        Some(Self { release_name: release_name.map(str::to_owned), ..job })
    }
}

fn partial_path(name: &str) -> String {
    format!("partials/{name}.hbs")
}
