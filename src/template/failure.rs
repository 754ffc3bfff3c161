//! The limits and faults of rendering that both languages share.

use std::time::Duration;

use crate::fault::{Fault, Kind, Rule};

/// How long one template may take to render.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The most that one template may write.
pub(super) const MAX_OUTPUT_BYTES: usize = 64 << 20;

pub(super) fn missing_property(names: &[impl AsRef<str>]) -> Fault {
    let quoted: Vec<_> = names.iter().map(|name| format!("'{}'", name.as_ref())).collect();
    Fault::new(format!("can't find property {}", quoted.join(" or ")))
        .kind(Kind::MissingProperty(names.iter().map(|name| name.as_ref().to_owned()).collect()))
        .help("give it a value in the properties, or a default in the spec")
}

pub(super) fn missing_link(name: &str) -> Fault {
    Fault::new(format!("can't find link '{name}'"))
        .kind(Kind::MissingLink(name.into()))
        .rule(Rule::MissingLink)
        .help("provide the link, or read it with if_link")
}

/// The fault of a `reader`, such as "an ERB template", that needs a value which only Handlebars works out.
pub fn unseen_property(name: &str, reader: &str) -> Fault {
    Fault::new(format!("{reader} cannot see the computed or merged value of property '{name}'"))
        .rule(Rule::ComputedUnseen)
        .help("only Handlebars templates work such values out: use one, or give the property a plain default")
}

pub(super) fn out_of_time() -> Fault {
    Fault::new(format!("the template was stopped at the limit of {} seconds", TIME_LIMIT.as_secs()))
        .kind(Kind::OutOfTime)
        .help("look for a loop that never ends")
}

pub(super) fn too_much_output() -> Fault {
    Fault::new(format!("the template writes more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20))
}
