//! The entries under a job's `consumes` and `provides`.

use std::collections::HashSet;

use crate::deployment::config::{Fields, MOST_COMPARED, Name};
use crate::fault::{Fault, Faults, Rule};
use crate::job::{Job, manual_link};
use crate::template::Link;
use crate::yaml::{Mapping, Node};

/// What a manifest says of a link that a job consumes.
pub(super) enum Consumption {
    Blocked,
    Manual(Link),
    Resolved(LinkRequest),
}

/// What a manifest asks of a link that the director resolves.
#[derive(Default)]
pub(super) struct LinkRequest {
    /// None if the manifest does not mention the link, so that its type alone decides.
    pub name: Option<Name>,
    pub deployment: Option<Name>,
    pub network: Option<Name>,
    pub ip_addresses: Option<bool>,
}

impl Consumption {
    /// `entry` is what `consumes` has for the link `own_name`.
    pub fn read(entry: Option<&Node>, own_name: &str, faults: &mut Faults) -> Option<Self> {
        let Some(entry) = entry else { return Some(Self::Resolved(LinkRequest::default())) };
        if is_switched_off(entry) {
            return Some(Self::Blocked);
        }
        if ["instances", "properties", "address"].iter().any(|key| has_key(entry, key)) {
            return manual(entry, faults).map(Self::Manual);
        }
        let mut fields =
            link_fields(entry, "a consumed link", "from deployment? network? ip_addresses name? type?", faults)?;
        fields.expect_value("from", "a string", |from| from.as_str().is_some() || from.as_bool().is_some());
        let mut name = fields.name("from").unwrap_or_else(|| Name { text: own_name.into(), at: entry.at.clone() });
        name.text = name.text.rsplit('.').next().unwrap_or_default().into();
        let (deployment, network) = (fields.name("deployment"), fields.name("network"));
        let ip_addresses = fields.flag("ip_addresses");
        Some(Self::Resolved(LinkRequest { name: Some(name), deployment, network, ip_addresses }))
    }
}

fn manual(entry: &Node, faults: &mut Faults) -> Option<Link> {
    let mut fields =
        link_fields(entry, "a manual link", "instances? properties? address? from? name? type? ip_addresses", faults)?;
    fields.expect_flag("ip_addresses");
    if fields.has("from") && (fields.has("instances") || fields.has("properties")) {
        fields.refuse("from", Fault::new("a link cannot have 'from' as well as 'instances' or 'properties'"));
    } else if fields.has("properties") && !fields.has("instances") {
        let fault = Fault::new("a manual link that has 'properties' needs 'instances'");
        fields.refuse("properties", fault.help("if there are none, write 'instances: []'"));
    } else if !fields.has("instances") && !fields.has("from") {
        let fault = Fault::warning("on a director, a template fails to read a manual link that has no 'instances'");
        fields.faults.push(fault.at(&entry.at).rule(Rule::ManualLink).help("if there are none, write 'instances: []'"));
    }
    manual_link(entry, "a manual link", faults)
}

fn has_key(entry: &Node, key: &str) -> bool {
    entry.as_map().is_some_and(|entries| entries.get(key).is_some())
}

pub(super) fn is_switched_off(entry: &Node) -> bool {
    entry.as_str() == Some("nil")
}

/// Opens an entry of `consumes` or `provides`.
pub(super) fn link_fields<'n, 'f>(
    entry: &'n Node,
    what: &'static str,
    known: &str,
    faults: &'f mut Faults,
) -> Option<Fields<'n, 'f>> {
    if entry.as_map().is_none() {
        faults.extend(entry.must_be(what, "a map or the word nil"));
        return None;
    }
    let mut fields = Fields::of(entry, what, known, faults)?;
    for key in ["name", "type"].into_iter().filter(|key| has_key(entry, key)) {
        fields.refuse(key, Fault::new(format!("only a job's spec can give a link's '{key}'")));
    }
    Some(fields)
}

/// A warning for each of `entries` that is not among the links that the job `verb`s.
pub(super) fn unknown_links<'k>(
    entries: &Mapping,
    job: &Job,
    verb: &str,
    known: impl Iterator<Item = &'k str> + Clone,
) -> Faults {
    let names: HashSet<_> = known.clone().collect();
    let strangers = entries.iter().map(|(key, _)| key).filter(|key| !names.contains(key.key_text()));
    let warning = |key: &Node| {
        let message = format!("job '{}' {verb} no link '{}', so this is ignored", job.spec.name, key.key_text());
        let fault = Fault::warning(message).at(&key.at).rule(Rule::UnknownLink);
        fault.suggesting(key.key_text(), known.clone().take(MOST_COMPARED))
    };
    strangers.map(warning).collect()
}
