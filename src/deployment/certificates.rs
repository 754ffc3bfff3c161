//! Checks the certificates that a deployment is given, in its variables and in its jobs' properties.

use std::collections::HashMap;

use super::assemble::{BoundJob, Deployment};
use crate::check::certificates::{Holder, Inspector};
use crate::fault::Faults;
use crate::interpolate::{STAND_IN_PKCS8, UsedVariable};
use crate::job::Origin;
use crate::yaml::{Node, Value, route};

impl Deployment<'_> {
    /// A fault that a variable has is told for the variable, and not again for each property that it fills.
    pub(super) fn check_certificates(&self, variables: &[UsedVariable]) -> Faults {
        let mut inspector = Inspector::new(STAND_IN_PKCS8);
        inspect_variables(variables, &mut inspector);
        let mut faults = std::mem::take(&mut inspector.faults);
        for (group, jobs) in self.own.plan.groups.iter().zip(&self.jobs) {
            for job in jobs.bound.iter().flatten() {
                inspect_properties(job, &mut inspector);
                let note = format!("of job '{}' in instance group '{}'", job.usage.name, group.name());
                faults.extend(std::mem::take(&mut inspector.faults).map(|fault| fault.note(&note)));
            }
        }
        faults
    }
}

fn holder(name: String, value: &Node) -> Holder<'_> {
    Holder { kind: "variable", name, at: &value.at }
}

fn certificate(variable: &UsedVariable) -> Option<(Holder<'_>, Value)> {
    let node = variable.value.get("certificate")?;
    Some((holder(format!("{}.certificate", variable.name), node), route::as_written(node)))
}

fn inspect_variables(variables: &[UsedVariable], inspector: &mut Inspector) {
    let by_name: HashMap<_, _> = variables.iter().map(|variable| (&variable.name, variable)).collect();
    // CAs come first, since the `ca` of each variable that they signed is a copy.
    let (signed, others): (Vec<_>, Vec<_>) = variables.iter().partition(|variable| variable.authority.is_some());
    for variable @ UsedVariable { name, value, authority } in others.into_iter().chain(signed) {
        let own = certificate(variable);
        if let Some((holder, text)) = &own {
            inspector.inspect(holder, text, &|_| None);
        }
        let position_of = |part: &str| Some(&value.get(part.strip_prefix(name)?.strip_prefix('.')?)?.at);
        inspector.inspect(&holder(name.clone(), value), &route::as_written(value), &position_of);
        let authority = authority.as_ref().and_then(|name| certificate(by_name.get(name)?));
        if let Some((own, authority)) = own.as_ref().zip(authority.as_ref()) {
            inspector.inspect_signer((&own.0, &own.1), (&authority.0, &authority.1));
        }
    }
}

fn inspect_properties(BoundJob { usage, released, properties, .. }: &BoundJob, inspector: &mut Inspector) {
    let position_of = |name: &str| {
        let (place, _, property) = released.job.spec.properties.get_full(name)?;
        Some(if let Origin::Supplied(at) = &properties.origins[place] { at } else { &property.at })
    };
    let all = Holder { kind: "property", name: String::new(), at: &usage.name.at };
    inspector.inspect(&all, &properties.values, &position_of);
}
