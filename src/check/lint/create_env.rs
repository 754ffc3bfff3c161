//! What a job's templates need that `bosh create-env` does not give them.

use std::collections::HashSet;

use crate::fault::{Fault, Faults, Rule};
use crate::job::{Body, Job, JobTemplate};
use crate::template::erb::{Mention, MentionKind};

/// All that `spec` has there. Its one network is `default`, and the fields of that are empty.
const SPEC_FIELDS: [&str; 7] = ["deployment", "index", "id", "az", "bootstrap", "address", "job"];

/// The libraries that create-env loads, itself or through those.
const LOADED: [&str; 5] = ["json", "yaml", "erb", "date", "rubygems"];

/// A warning for each read of a field of `spec` that is null or empty there. Rendering cannot show these.
pub fn unset_spec_fields(job: &Job) -> Faults {
    let mut faults = Faults::new();
    for template in &job.templates {
        let mentions = match &template.body {
            Body::Erb(erb) => erb.mentions(),
            Body::Handlebars(checked, _) => super::mentions::of_reads(&checked.reads).collect(),
            Body::Text | Body::Unsound => continue,
        };
        let mut seen = HashSet::new();
        for mention in mentions.iter().filter(|mention| mention.kind == MentionKind::SpecField) {
            if !SPEC_FIELDS.contains(&mention.name.as_str()) && seen.insert(&mention.name) {
                let fault = finding(format!("create-env gives no value for spec.{}", mention.name), template, mention);
                faults.push(if mention.name == "ip" { fault.help("use spec.address") } else { fault });
            }
        }
    }
    faults
}

/// Those, and a warning for each thing that fails there if it runs.
pub(super) fn check<'j>(job: &'j Job, mentions: impl Iterator<Item = (&'j JobTemplate, &'j Mention)>) -> Faults {
    let is_required = |link: &str| job.spec.consumes.iter().any(|consumed| consumed.name == link && !consumed.optional);
    let mut faults = unset_spec_fields(job);
    for (template, mention @ Mention { kind, name, .. }) in mentions {
        let is_handlebars = matches!(template.body, Body::Handlebars(..));
        let problem = match kind {
            MentionKind::NeedsLink => format!("create-env has no links, so link(\"{name}\") fails"),
            MentionKind::TriesLink if is_handlebars && is_required(name) => {
                format!("create-env has no links, not even the required '{name}'")
            }
            MentionKind::ChainsOnLink => format!("under create-env, '{name}' fails, since if_link gives no chain"),
            MentionKind::UnrequiredLibrary | MentionKind::DirectorsLibrary if !LOADED.contains(&name.as_str()) => {
                format!("create-env does not load the library '{name}'")
            }
            _ => continue,
        };
        faults.push(finding(problem, template, mention));
    }
    faults
}

fn finding(message: String, template: &JobTemplate, mention: &Mention) -> Fault {
    template.source.locate_at_line(Fault::warning(message).rule(Rule::CreateEnv), mention.line)
}
