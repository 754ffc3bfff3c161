//! Gets a tarball for each parcel with the least work: from the cache, from an index, or by packing it.

use rayon::prelude::*;

use super::parcel::Parcel;
use super::record::index::{self, Build, Stage};
use super::record::manifest::Artifact;
use super::source::{Source, fetch_absent};
use super::store::{Archive, in_parallel};
use super::workspace::Workspace;
use crate::fault::{Fault, Faults, Result};

/// One tarball of a release, and its entry in the manifest.
#[derive(Clone)]
pub(super) struct Part {
    pub artifact: Artifact,
    pub archive: Archive,
}

impl Part {
    fn new(artifact: Artifact, archive: Archive) -> Self {
        Self { artifact: Artifact { digest: archive.digest().to_string(), ..artifact }, archive }
    }

    /// The tarball that an index records for `artifact`, under the index's digest.
    pub fn recorded(workspace: &Workspace, artifact: &Artifact, build: &Build) -> Result<Self> {
        let artifact = Artifact { digest: build.digest.clone(), ..artifact.clone() };
        Ok(Self { archive: workspace.archive(&artifact, build.blobstore_id.as_deref())?, artifact })
    }

    /// The tarball of an artifact in a recorded manifest.
    pub fn listed(workspace: &Workspace, artifact: &Artifact) -> Result<Self> {
        let own = Build { digest: artifact.digest.clone(), blobstore_id: None };
        Self::recorded(workspace, artifact, &index::find_build(workspace.dir, Stage::Final, artifact)?.unwrap_or(own))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Policy {
    /// Take whatever the final index has. A dev build takes from it only a package whose blobs are not here.
    pub is_final: bool,
    /// Take no packed tarball from the cache.
    pub rebuild: bool,
}

enum Step {
    Ready(Part),
    Fetch(Artifact, Build),
    Pack,
}

/// The parts, in the order of a manifest.
pub(super) fn parts(workspace: &Workspace, mut parcels: Vec<Parcel>, policy: Policy) -> Result<Vec<Part>> {
    let mut faults = Faults::new();
    let sources = parcels.iter_mut().flat_map(|parcel| &mut parcel.sources);
    faults.keep(fetch_absent(workspace, sources.filter(|source| source.is_unknowable())));

    let steps: Vec<_> = parcels.par_iter().with_max_len(1).map(|parcel| choose(workspace, parcel, policy)).collect();
    let steps: Vec<_> = steps.into_iter().map(|step| faults.keep(step)).collect();
    // Offline, nothing is fetched, and going on names all else that is missing.
    if !workspace.offline && !faults.is_empty() {
        return Err(faults);
    }

    let to_pack = parcels.iter_mut().zip(&steps).filter(|(_, step)| matches!(step, Some(Step::Pack)));
    let sources = to_pack.flat_map(|(parcel, _)| &mut parcel.sources);
    faults.keep(fetch_absent(workspace, sources.filter(|source| !source.is_unknowable())));
    let to_fetch = steps.iter().filter_map(|step| if let Some(Step::Fetch(a, b)) = step { Some((a, b)) } else { None });
    let fetched =
        in_parallel(&to_fetch.collect::<Vec<_>>(), |(artifact, build)| Part::recorded(workspace, artifact, build));
    let mut parts = faults.keep(fetched).unwrap_or_default();
    faults.or(())?;

    let made = parcels.into_par_iter().zip(steps).with_max_len(1).filter_map(|(parcel, step)| match step? {
        Step::Ready(part) => Some(Ok(part)),
        Step::Pack => Some(parcel.pack(workspace).map(|(artifact, archive)| Part::new(artifact, archive))),
        Step::Fetch(..) => None,
    });
    parts.extend(Faults::gather(made.collect::<Vec<_>>())?);
    parts.sort_by(|left, right| left.artifact.cmp(&right.artifact));
    Ok(parts)
}

fn choose(workspace: &Workspace, parcel: &Parcel, policy: Policy) -> Result<Step> {
    if let Some((fingerprint, at)) = &parcel.locked {
        let artifact = parcel.artifact(&[]);
        let build = workspace.recorded_build(&artifact)?.ok_or_else(|| {
            Fault::new(format!("{artifact} is locked to fingerprint {fingerprint}, which no index holds"))
                .at(at)
                .help(format!("commit .final_builds/packages/{}/, or run `boshpack package vendor` again", parcel.name))
        })?;
        return Ok(Step::Fetch(artifact, build));
    }
    // What a script made for a dev build, perhaps with other settings, is not for publishing.
    let must_run_script = policy.is_final && parcel.pre_packaging.is_some();
    let may_be_cached = !policy.rebuild && !must_run_script && parcel.was_packed_before(workspace);
    let needs_network = !policy.rebuild && parcel.sources.iter().any(Source::is_absent);
    // With nothing to look up, the fingerprint can wait for the one pass that packs the files.
    if !(may_be_cached || needs_network || policy.is_final) || parcel.sources.iter().any(Source::is_unknowable) {
        return Ok(Step::Pack);
    }
    let artifact = parcel.artifact(&parcel.members(workspace)?);
    let cached = if may_be_cached { parcel.cached(workspace, &artifact) } else { None };
    if (policy.is_final || (needs_network && cached.is_none()))
        && let Some(build) = index::find_build(workspace.dir, Stage::Final, &artifact)?
    {
        return Ok(Step::Fetch(artifact, build));
    }
    let Some(archive) = cached else { return Ok(Step::Pack) };
    if parcel.pre_packaging.is_some() {
        workspace.report.status(format!("Reusing the pre_packaging output of {artifact}; --rebuild runs it again"));
    } else {
        workspace.report.detail(format!("Reusing {artifact}"));
    }
    Ok(Step::Ready(Part::new(artifact, archive)))
}
