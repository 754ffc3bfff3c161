//! Compiles packages as an agent does: each in a new container that has only its dependencies.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::OnceLock;
use std::thread;

use flate2::write::GzEncoder;
use indexmap::IndexMap;

use super::agent::{Agent, PROGRAM};
use super::engine::Engine;
use super::engine::stemcell::Stemcell;
use super::record::package_folder;
use super::{digest, explain, patiently, side_by_side};
use crate::fault::{Fault, OrCannot, Result};
use crate::release::{Artifact, ArtifactKind, Cache, CachedArchive, Contents, Reporter};

/// The cache's group of names for compiled packages.
const GROUP: &str = "compiled";

/// The packages that are wanted, each after those that it needs.
#[derive(Default)]
pub struct Packages<'a> {
    /// By a key that covers its fingerprint, its stemcell and the keys of its dependencies.
    wanted: IndexMap<String, Package<'a>>,
    /// What each release lists, by its identity.
    listed: HashMap<&'a std::path::Path, HashMap<String, Result<Artifact>>>,
}

struct Package<'a> {
    release: &'a Contents,
    artifact: Artifact,
    stemcell: Stemcell,
    /// Their keys, by name.
    needs: BTreeMap<String, String>,
}

pub struct Compiler<'a> {
    pub engine: &'a Engine,
    pub report: &'a dyn Reporter,
    /// What marks its containers.
    pub label: &'a str,
}

impl<'a> Packages<'a> {
    /// Gives the package's key.
    pub fn want(
        &mut self,
        release: &'a Contents,
        name: &str,
        stemcell: &Stemcell,
        report: &dyn Reporter,
    ) -> Result<String> {
        self.want_for(&mut Vec::new(), release, name, stemcell, report)
    }

    fn want_for(
        &mut self,
        dependants: &mut Vec<String>,
        release: &'a Contents,
        name: &str,
        stemcell: &Stemcell,
        report: &dyn Reporter,
    ) -> Result<String> {
        if dependants.iter().any(|dependant| dependant == name) {
            return Err(Fault::new(format!("package '{name}' of release '{}' depends on itself", release.name)).into());
        }
        let artifact = self.artifact(release, name, report)?;
        dependants.push(name.to_owned());
        let mut needs = BTreeMap::new();
        for need in artifact.needs.iter().filter(|_| artifact.kind == ArtifactKind::Package) {
            needs.insert(need.clone(), self.want_for(dependants, release, need, stemcell, report)?);
        }
        dependants.pop();
        let key = match (artifact.kind, stemcell) {
            (ArtifactKind::CompiledPackage, _) => digest(&artifact.digest),
            (_, Stemcell::Host(id) | Stemcell::Image(id)) => {
                digest(format!("{name} {} {id} {needs:?}", artifact.fingerprint))
            }
        };
        self.wanted.entry(key.clone()).or_insert(Package { release, artifact, stemcell: stemcell.clone(), needs });
        Ok(key)
    }

    fn artifact(&mut self, release: &'a Contents, name: &str, report: &dyn Reporter) -> Result<Artifact> {
        if !self.listed.contains_key(&*release.identity) {
            self.listed.insert(&release.identity, release.packages()?);
        }
        let listed = self.listed.entry(&release.identity).or_default();
        if let Some(Ok(artifact)) = listed.get(name) {
            return Ok(artifact.clone());
        }
        // Some fingerprints are known only once the sources have been downloaded.
        let artifact = release.package_archives(&[name], report)?.swap_remove(0).artifact;
        listed.insert(name.to_owned(), Ok(artifact.clone()));
        Ok(artifact)
    }

    /// The name and key of each, dependencies included.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.wanted.iter().map(|(key, package)| (package.artifact.name.as_str(), key.as_str()))
    }
}

impl Compiler<'_> {
    /// Gives the archives with these keys, and others that it took to make them.
    pub fn compile(&self, packages: &Packages, keys: &[&str]) -> Result<HashMap<String, CachedArchive>> {
        let (cache, mut ready, mut lacking) = (Cache::open()?, HashMap::new(), Vec::new());
        let mut needed = keys.to_vec();
        for (key, package) in packages.wanted.iter().rev() {
            if !needed.contains(&key.as_str()) {
                continue;
            }
            match cache.named(GROUP, key).filter(is_whole) {
                Some(archive) => drop(ready.insert(key.clone(), archive)),
                None => {
                    needed.extend(package.needs.values().map(String::as_str));
                    lacking.insert(0, (key, package));
                }
            }
        }
        let sources = self.sources(&lacking)?;
        // A package waits for those that it needs, which were taken up before it.
        lacking.sort_by_key(|(key, _)| depth(packages, key));
        let made: HashMap<_, _> =
            lacking.iter().map(|(key, _)| (*key, OnceLock::<Option<CachedArchive>>::new())).collect();
        let compile = |(key, package): &(&String, &Package)| {
            let archive_of = |key: &String| ready.get(key).or_else(|| made[key].wait().as_ref());
            let needs: Option<Vec<_>> =
                package.needs.iter().map(|(name, key)| Some((package_folder(name, key), archive_of(key)?))).collect();
            let archive = needs.map(|needs| self.one(key, package, &sources[*key], &needs, &cache)).transpose();
            let _ = made[key].set(archive.clone().ok().flatten());
            archive.map(|archive| archive.inspect(|archive| cache.name(GROUP, key, archive)))
        };
        side_by_side(rayon::current_num_threads(), &lacking, compile)?;
        ready.extend(made.into_iter().filter_map(|(key, archive)| Some((key.clone(), archive.into_inner()??))));
        Ok(ready)
    }

    /// By key, the archive that each package has in its release.
    fn sources(&self, packages: &[(&String, &Package)]) -> Result<HashMap<String, CachedArchive>> {
        let mut by_release = IndexMap::<_, Vec<_>>::new();
        packages.iter().for_each(|one| by_release.entry(&one.1.release.identity).or_default().push(one));
        let mut sources = HashMap::new();
        for packages in by_release.values() {
            let names: Vec<_> = packages.iter().map(|(_, package)| package.artifact.name.as_str()).collect();
            let packed = packages[0].1.release.package_archives(&names, self.report)?;
            for (key, Package { artifact, .. }) in packages {
                let mut same = packed.iter().filter(|packed| packed.artifact.name == artifact.name);
                let changed = || Fault::new(format!("{artifact} changed while it was being read")).help("try again");
                let found =
                    same.find(|packed| packed.artifact.fingerprint == artifact.fingerprint).ok_or_else(changed)?;
                sources.insert((*key).clone(), found.archive.clone());
            }
        }
        Ok(sources)
    }

    fn one(
        &self,
        key: &str,
        package: &Package,
        source: &CachedArchive,
        needs: &[(String, &CachedArchive)],
        cache: &Cache,
    ) -> Result<CachedArchive> {
        let Package { artifact, release, .. } = package;
        if artifact.kind == ArtifactKind::CompiledPackage {
            return Ok(source.clone());
        }
        self.report.status(format!("Compiling {}", artifact.name));
        let (name, folder) = (artifact.name.as_str(), package_folder(&artifact.name, key));
        self.in_container(&package.stemcell, &format!("the container that compiles '{name}'"), |agent| {
            agent.call(&["lay_out"])?;
            for (folder, archive) in needs.iter().chain([&(format!("compile/{name}"), source)]) {
                agent.send(&["unpack", folder], archive.size, archive.open().or_cannot("read", &archive.path)?)?;
            }
            let folders = needs.iter().map(|(folder, _)| folder.as_str());
            agent.call(&Vec::from_iter(["enable_only"].into_iter().chain(folders)))?;
            let version = format!("{}.1", artifact.version);
            let doing = format!("compiling {name}");
            let failure = patiently(self.report, &doing, || agent.attempt(&["compile", name, &version, &folder]))?;
            if !failure.is_empty() {
                return Err(explain::of_packaging(release, name, &failure).into());
            }
            let mut packed = GzEncoder::new(cache.start(None)?, flate2::Compression::new(2));
            agent.call_into(&["pack", &folder], &mut packed)?;
            let new = packed.flush().and_then(|()| packed.finish()).or_cannot("keep", name)?;
            Ok(cache.keep(new)?.0)
        })
    }

    /// The container ends when its stdin closes, also if this command is killed.
    pub fn in_container<T>(
        &self,
        stemcell: &Stemcell,
        name: &str,
        work: impl FnOnce(&mut Agent) -> Result<T>,
    ) -> Result<T> {
        let mut command =
            self.engine.command(["run", "--rm", "--interactive", "--log-driver=none", "--label", self.label]);
        let mut agent = Agent::start(name, command.args(stemcell.arguments()?).args(PROGRAM))?;
        let result = work(&mut agent);
        let _: thread::Result<()> = agent.close().join();
        result
    }

    /// Removes its containers, which a killed command leaves until their scripts end.
    pub fn clear(&self) -> Result<()> {
        let left = self.engine.containers(&["--all", "--filter", &format!("label={}", self.label)])?;
        left.iter().try_for_each(|container| self.engine.remove(container))
    }
}

fn is_whole(archive: &CachedArchive) -> bool {
    archive.open().and_then(|mut content| std::io::copy(&mut content, &mut std::io::sink())).is_ok()
}

/// The length of the longest chain of dependencies below a package.
fn depth(packages: &Packages, key: &str) -> usize {
    packages.wanted[key].needs.values().map(|need| 1 + depth(packages, need)).max().unwrap_or(0)
}
