//! Gets the archive of each artifact with the least work: from the cache, from an index, or by packing it.

use rayon::prelude::*;

use super::pack::{PackedArtifact, was_packed_before};
use super::planned::PlannedArtifact;
use super::source_file::{SourceFile, fetch_absent};
use crate::fault::{Fault, Faults, Result};
use crate::release::model::Artifact;
use crate::release::storage::{IndexedBuild, Stage, Workspace, in_parallel, index};

#[derive(Clone, Copy)]
pub struct ReusePolicy {
    /// Take whatever the final index has. A dev build takes from it only a package whose blobs are not here.
    pub is_final: bool,
    /// Take no archive from the cache.
    pub rebuild: bool,
}

/// Where an artifact's archive will come from.
enum Supply {
    Cache(PackedArtifact),
    Index(Artifact, IndexedBuild),
    Packing,
}

/// In the order of a manifest.
pub fn pack_or_reuse(
    workspace: &Workspace,
    mut plan: Vec<PlannedArtifact>,
    policy: ReusePolicy,
) -> Result<Vec<PackedArtifact>> {
    let mut faults = Faults::new();
    let sources = plan.iter_mut().flat_map(|planned| &mut planned.sources);
    faults.keep(fetch_absent(workspace, sources.filter(|source| source.is_unknowable())));

    let supplies: Vec<_> = plan.par_iter().with_max_len(1).map(|planned| choose(workspace, planned, policy)).collect();
    let (mut artifacts, mut indexed, mut to_pack) = (Vec::new(), Vec::new(), Vec::new());
    for (planned, supply) in plan.into_iter().zip(supplies) {
        match faults.keep(supply) {
            Some(Supply::Cache(packed)) => artifacts.push(packed),
            Some(Supply::Index(artifact, build)) => indexed.push((artifact, build)),
            Some(Supply::Packing) => to_pack.push(planned),
            None => {}
        }
    }
    // Offline, nothing is fetched, and going on names all else that is missing.
    if !workspace.offline && !faults.is_empty() {
        return Err(faults);
    }

    let sources = to_pack.iter_mut().flat_map(|planned| &mut planned.sources);
    faults.keep(fetch_absent(workspace, sources.filter(|source| !source.is_unknowable())));
    let fetched = in_parallel(&indexed, |(artifact, build)| PackedArtifact::from_index(workspace, artifact, build));
    artifacts.extend(faults.keep(fetched).unwrap_or_default());
    faults.or(())?;

    let packed = to_pack.into_par_iter().with_max_len(1).map(|planned| PackedArtifact::pack(workspace, &planned));
    artifacts.extend(Faults::gather(packed.collect::<Vec<_>>())?);
    artifacts.sort_by(|left, right| left.artifact.cmp(&right.artifact));
    Ok(artifacts)
}

fn choose(workspace: &Workspace, planned: &PlannedArtifact, policy: ReusePolicy) -> Result<Supply> {
    if let Some((fingerprint, at)) = &planned.locked {
        let artifact = planned.artifact(&[]);
        let build = workspace.recorded_build(&artifact)?.ok_or_else(|| {
            Fault::new(format!("{artifact} is locked to fingerprint {fingerprint}, which no index holds")).at(at).help(
                format!("commit .final_builds/packages/{}/, or run `boshpack package vendor` again", planned.name),
            )
        })?;
        return Ok(Supply::Index(artifact, build));
    }
    // What a script made for a dev build, perhaps with other settings, is not for publishing.
    let must_run_script = policy.is_final && planned.pre_packaging.is_some();
    let may_be_cached = !policy.rebuild && !must_run_script && was_packed_before(workspace, planned);
    let needs_network = !policy.rebuild && planned.sources.iter().any(SourceFile::is_absent);
    // With nothing to look up, the fingerprint can wait for the one pass that packs the files.
    let has_lookup = may_be_cached || needs_network || policy.is_final;
    if !has_lookup || planned.sources.iter().any(SourceFile::is_unknowable) {
        return Ok(Supply::Packing);
    }

    let artifact = planned.artifact(&planned.members(workspace)?);
    let cached = if may_be_cached { PackedArtifact::from_cache(workspace, planned, &artifact) } else { None };
    let prefers_index = policy.is_final || (needs_network && cached.is_none());
    if prefers_index && let Some(build) = index::find_build(workspace.dir, Stage::Final, &artifact)? {
        return Ok(Supply::Index(artifact, build));
    }
    let Some(packed) = cached else { return Ok(Supply::Packing) };
    if planned.pre_packaging.is_some() {
        workspace.report.status(format!("Reusing the pre_packaging output of {artifact}; --rebuild runs it again"));
    } else {
        workspace.report.detail(format!("Reusing {artifact}"));
    }
    Ok(Supply::Cache(packed))
}
