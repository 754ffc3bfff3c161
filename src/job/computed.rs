//! Checks a job's computed and merged properties. Only Handlebars works them out, so nothing else may read one.

use super::spec::Spec;
use crate::fault::{Fault, Faults};
use crate::template::handlebars::ComputedSource;
use crate::template::{erb, unseen_property};

pub(super) fn computed_sources<'a>(spec: &'a Spec, faults: &mut Faults) -> Vec<ComputedSource<'a>> {
    let worked_out = spec.properties.values().filter(|property| property.is_worked_out());
    let sources = worked_out.map(|property| {
        let name = &property.name;
        let overlapped = spec.overlapping(name).find(|other| other.name != *name);
        let conflict = match overlapped {
            Some(other) => Some(format!("overlaps property '{}'", other.name)),
            None if property.computed.is_some() && !property.default.is_null() => {
                Some("also has a 'default'".to_owned())
            }
            None => (property.computed.is_some() && property.required).then(|| "is also 'required'".to_owned()),
        };
        faults.extend(
            conflict.map(|why| spec.fault(Fault::new(format!("computed property '{name}' {why}")), &property.at)),
        );
        let (template, default) = (property.computed.as_ref(), &property.default);
        ComputedSource { name, template, default, merges: property.merges, definition: &property.definition }
    });
    sources.collect()
}

pub(super) fn unseen_by_links(spec: &Spec) -> Faults {
    let exported = spec.provides.iter().flat_map(|link| link.properties.iter().map(move |exported| (link, exported)));
    let faults = exported.flat_map(|(link, exported)| {
        let worked_out = spec.overlapping(&exported.name).filter(|property| property.is_worked_out());
        worked_out
            .map(|property| spec.fault(unseen_property(&property.name, &format!("link '{}'", link.name)), &exported.at))
    });
    faults.collect()
}

/// A name that is worked out while rendering cannot be known here. The Ruby worker stops that read instead.
pub(super) fn unseen_by_erb(spec: &Spec, template: &erb::Template) -> Faults {
    let mut faults = Faults::new();
    for mention in template.mentions() {
        let read = spec.read_by(&mention).into_iter().flat_map(|name| spec.overlapping(name));
        for property in read.filter(|property| property.is_worked_out()) {
            let fault = unseen_property(&property.name, "an ERB template");
            faults.push(template.source.locate_at_line(fault, mention.line));
        }
    }
    faults
}
