//! Rules about the properties, links, methods and libraries that templates mention, whether or not that code runs.

use std::collections::{HashMap, HashSet};

use super::sharing::Listings;
use crate::fault::{self, Fault, Faults, Result, Rule};
use crate::job::{Body, Job, JobTemplate, Property, Spec};
use crate::template::erb::{Mention, MentionKind as Kind, Ruby};
use crate::template::handlebars::{Declarations, Reads};
use crate::yaml::{Node, Value};

/// A description with one of these already tells operators that the property does nothing.
const RETIRED: [&str; 5] = ["deprecated", "no longer used", "obsolete", "has no effect", "not used anymore"];

/// For each of a job's templates, what it mentions or why Ruby cannot parse it.
pub(super) type JobMentions = Vec<Result<Vec<Mention>>>;

pub(super) fn of_jobs(jobs: &[Job], ruby: &Ruby) -> Result<Vec<JobMentions>> {
    let templates = jobs.iter().flat_map(|job| &job.templates);
    let erb: Vec<_> = templates
        .filter_map(|template| if let Body::Erb(erb) = &template.body { Some(&**erb) } else { None })
        .collect();
    let mut outlines = if erb.is_empty() { Vec::new() } else { ruby.outline(&erb)? }.into_iter();
    let mut of_template = |template: &JobTemplate| match &template.body {
        Body::Erb(erb) => {
            let outlined = outlines.next().unwrap_or(Ok(Vec::new()))?;
            Ok([erb.mentions(), outlined].concat())
        }
        Body::Handlebars(checked, _) => {
            let ignored = checked.untested_properties().into_iter();
            let ignored = ignored.map(|(name, site)| Mention {
                kind: Kind::IgnoresValue,
                name: name.to_owned(),
                line: site.line,
            });
            Ok(of_reads(&checked.reads).chain(ignored).collect())
        }
        Body::Text | Body::Unsound => Ok(Vec::new()),
    };
    Ok(jobs.iter().map(|job| job.templates.iter().map(&mut of_template).collect()).collect())
}

pub(super) fn of_reads(reads: &Reads) -> impl Iterator<Item = Mention> {
    let properties = reads.properties.iter().map(|name| (Kind::TriesProperty, name));
    let links = reads.links.iter().map(|name| (Kind::TriesLink, name));
    let spec_fields = reads.spec_fields.iter().map(|name| (Kind::SpecField, name));
    properties.chain(links).chain(spec_fields).map(|(kind, name)| Mention { kind, name: name.clone(), line: 0 })
}

pub(super) fn each<'a>(
    job: &'a Job,
    mentions: &'a JobMentions,
) -> impl Iterator<Item = (&'a JobTemplate, &'a Mention)> {
    job.templates
        .iter()
        .zip(mentions)
        .flat_map(|(template, found)| found.iter().flatten().map(move |mention| (template, mention)))
}

fn placed(fault: Fault, template: &JobTemplate, mention: &Mention) -> Fault {
    template.source.locate_at_line(fault, mention.line)
}

/// `unmet` has what rendering could not do without. A name that is not declared is an error only if it is among those:
/// elsewhere it may be in a branch that no deployment takes.
pub(super) fn check(job: &Job, mentions: &JobMentions, unmet: &HashSet<fault::Kind>, listings: &Listings) -> Faults {
    let (mut fatal_properties, mut fatal_links) = (HashSet::new(), HashSet::new());
    for kind in unmet {
        match kind {
            fault::Kind::MissingProperty(names) => fatal_properties.extend(names.iter().map(String::as_str)),
            fault::Kind::MissingLink(name) => drop(fatal_links.insert(&**name)),
            _ => {}
        }
    }
    let mut faults: Faults = mentions.iter().filter_map(|outline| outline.clone().err()).flatten().collect();
    let mut seen = HashSet::new();
    // A name is told once, and a read that can fail says more than one that cannot.
    let mut in_order: Vec<_> = each(job, mentions).collect();
    in_order.sort_by_key(|(_, mention)| !matches!(mention.kind, Kind::NeedsProperty | Kind::NeedsLink));
    for (template, mention @ Mention { kind, name, .. }) in in_order {
        let graded =
            |fault: Fault, fatal: &HashSet<&str>| if fatal.contains(&**name) { fault } else { fault.into_warning() };
        // In a shared template, that is most likely in the other job's branch.
        let is_anothers = |fatal: &HashSet<&str>, knows: &dyn Fn(&Spec) -> bool| {
            !fatal.contains(&**name) && listings.of_template(template).iter().any(|other| knows(&other.spec))
        };
        let fault = match kind {
            Kind::NeedsProperty | Kind::TriesProperty
                if !job.spec.declares(name) && !is_anothers(&fatal_properties, &|spec| spec.declares(name)) =>
            {
                let fault = job.spec.undeclared_property(name, faults.len());
                Some(graded(fault.note("the director drops what a manifest gives for it"), &fatal_properties))
            }
            Kind::NeedsLink | Kind::TriesLink => {
                let unconsumed = job.spec.check_link(name).err();
                unconsumed
                    .filter(|_| !is_anothers(&fatal_links, &|spec| spec.check_link(name).is_ok()))
                    .map(|fault| graded(fault, &fatal_links))
            }
            Kind::IgnoresValue => job.spec.properties.get(name).filter(|property| is_boolean(property)).map(|_| {
                let fault =
                    Fault::warning(format!("this block runs when '{name}' is false too, since false is a value"));
                fault.rule(Rule::IgnoredValue).help("test the value itself")
            }),
            Kind::Varies => Some(varies(&format!("{name} gives another value on each run"))),
            Kind::UnrequiredLibrary => {
                let fault =
                    Fault::warning(format!("job '{}' uses the library '{name}' without requiring it", job.spec.name));
                let fault =
                    fault.rule(Rule::UnrequiredLibrary).note("a director has it only because another library loads it");
                Some(fault.help(format!("add <% require '{name}' -%> to each template that uses it")))
            }
            _ => None,
        };
        faults.extend(
            fault.filter(|fault| seen.insert(fault.message.clone())).map(|fault| placed(fault, template, mention)),
        );
    }
    faults.extend(unused_properties(job, mentions));
    faults
}

pub(super) fn varies(cause: &str) -> Fault {
    Fault::warning(format!("the output may change from run to run: {cause}"))
        .rule(Rule::VaryingOutput)
        .note("any changed byte restarts every job on the instance, on every deploy")
}

fn is_boolean(property: &Property) -> bool {
    let named_type = property.schema.as_ref().map(|schema| schema.get("type").unwrap_or(schema)).and_then(Node::text);
    matches!(property.default, Value::Bool(_)) || named_type == Some("boolean")
}

fn unused_properties(job: &Job, mentions: &JobMentions) -> Faults {
    if mentions.iter().any(Result::is_err) || !job.faults.is_empty() {
        return Faults::new();
    }
    let exported = job.spec.provides.iter().flat_map(|link| &link.properties).map(|exported| &exported.name);
    let computed_from = job.computed.values().flat_map(|computed| &computed.reads.properties);
    let mut names: HashSet<&str> = exported.chain(computed_from).map(String::as_str).collect();
    let mut prefixes = HashSet::new();
    for (_, Mention { kind, name, .. }) in each(job, mentions) {
        match kind {
            Kind::NeedsProperty | Kind::TriesProperty | Kind::Text => drop(names.insert(name)),
            Kind::PropertyPath => drop(names.insert(job.spec.declared_start(name))),
            Kind::PropertyPrefix => {
                names.insert(name);
                prefixes.insert(name.as_str());
            }
            _ => {}
        }
    }
    let used: HashSet<_> =
        names.into_iter().flat_map(|name| job.spec.overlapping(name)).map(|property| &property.name).collect();

    let is_unused = |Property { name, .. }: &Property| {
        let may_be_read = (0..=name.len()).filter_map(|end| name.get(..end)).any(|start| prefixes.contains(start));
        !used.contains(name) && !may_be_read
    };
    let is_deprecated = |property: &Property| {
        let description = property.description().unwrap_or_default().to_lowercase();
        property.deprecated.is_some() || RETIRED.iter().any(|words| description.contains(words))
    };
    let unused = job.spec.properties.values().filter(|property| is_unused(property) && !is_deprecated(property)).map(
        |property| {
            let fault =
                Fault::warning(format!("nothing reads property '{}', so setting it has no effect", property.name));
            job.spec.fault(fault.rule(Rule::UnusedProperty).help("remove it, or mark it 'deprecated'"), &property.at)
        },
    );
    unused.collect()
}

/// On a director a method outlives the template that defines it, so a call can work or fail by the order of rendering.
pub(super) fn hidden_methods(jobs: &[Job], mentions: &[JobMentions]) -> Faults {
    let all = || jobs.iter().zip(mentions).flat_map(|(job, found)| each(job, found).map(move |(t, m)| (job, t, m)));
    let mut definers: HashMap<&str, Vec<(&Job, &JobTemplate)>> = HashMap::new();
    for (job, template, mention) in all().filter(|(_, _, mention)| mention.kind == Kind::DefinesMethod) {
        definers.entry(&mention.name).or_default().push((job, template));
    }
    let mut seen = HashSet::new();
    let calls = all().filter(|(_, t, m)| m.kind == Kind::CallsMethod && seen.insert((&t.source.file, &m.name)));
    let faults = calls.filter_map(|(job, template, mention)| {
        let (name, definers) = (&mention.name, definers.get(&*mention.name).map(Vec::as_slice).unwrap_or_default());
        if definers.iter().any(|(_, definer)| std::ptr::eq(*definer, template)) {
            return None;
        }
        let fault = match definers.iter().find(|(owner, _)| std::ptr::eq(*owner, job)).or(definers.first()) {
            None => Fault::warning(format!("'{name}' is not defined, so the template fails if this code runs"))
                .rule(Rule::UndefinedMethod),
            Some((_, definer)) => Fault::warning(format!("'{name}' is defined only in {}", definer.source.file))
                .rule(Rule::LeakedMethod)
                .note("the call works only if the same director process has rendered that template before")
                .help("define it in this template too"),
        };
        Some(placed(fault, template, mention))
    });
    faults.collect()
}
