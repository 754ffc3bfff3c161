//! A director renders every job in one Ruby process, where what one template leaves behind can reach the next.

use std::collections::HashSet;

use rayon::prelude::*;

use super::scan::Traces;
use super::template::Template;

/// Whether any of these jobs, each a list of templates in order, may see what was left by another, or by itself on an
/// earlier instance. If none does, they can be rendered anywhere and in any order.
pub fn share_state(jobs: &[Vec<&Template>]) -> bool {
    let jobs: Vec<Vec<&Traces>> =
        jobs.par_iter().map(|job| job.iter().map(|template| template.traces()).collect()).collect();
    let defined: HashSet<_> = jobs.iter().flatten().flat_map(|traces| &traces.defined).collect();
    jobs.iter().any(|job| {
        let mut own = HashSet::new();
        job.iter().any(|traces| {
            own.extend(&traces.defined);
            traces.changes_process || traces.used.iter().any(|name| defined.contains(name) && !own.contains(name))
        })
    })
}

impl Template {
    /// Whether this may leave behind something that a `later` template of its job uses.
    pub fn may_affect(&self, later: &Self) -> bool {
        let traces = self.traces();
        traces.changes_process
            || traces.defined.iter().any(|name| later.traces().used.contains(name))
            || !traces.instance_variables.is_disjoint(&later.traces().instance_variables)
    }
}
