//! Gives each consumer of a link its provider, by the director's rules.

mod provider;

use std::collections::HashMap;
use std::sync::Arc;

use super::config::{Fields, JobUse, Name};
use super::plan::PlannedGroup;
use crate::fault::{Fault, Faults};
use crate::job::{Consumed, Job};
use crate::template::{Link, Links};
use crate::yaml::{Mapping, Node, Value, first_variable, route};
pub(super) use provider::{Provider, links_file};

/// The rule of the fault that no provider matches, which one from a release that was not given might have.
pub(super) const NO_PROVIDER: &str = "unresolved-link";

/// A job's links, and what an operator supplied to them.
#[derive(Default)]
pub(super) struct Resolved<'a> {
    pub links: Links,
    /// The properties of each provider, and each manual link.
    pub supplied: Vec<&'a Node>,
    /// The jobs whose defaults the links may carry.
    pub providers: Vec<Arc<Job>>,
}

pub(super) struct Resolver<'p, 'a> {
    /// This deployment's name first, then those of the linked ones.
    deployments: Vec<&'a str>,
    by_type: HashMap<&'p str, Vec<&'p Provider<'p, 'a>>>,
    /// Consumers that ask for the same provider, network and kind of address share one link.
    shared: HashMap<(usize, usize, bool), Arc<Link>>,
}

/// What a manifest asks of a link that the director resolves.
#[derive(Default)]
struct Request {
    /// None if the manifest does not mention the link, so that its type alone decides.
    name: Option<Name>,
    deployment: Option<Name>,
    network: Option<Name>,
    ip_addresses: Option<bool>,
}

impl<'p, 'a> Resolver<'p, 'a> {
    pub fn new(deployments: Vec<&'a str>, providers: &'p [Provider<'p, 'a>]) -> Self {
        let mut by_type = HashMap::<_, Vec<_>>::new();
        providers.iter().for_each(|provider| by_type.entry(&*provider.link_type).or_default().push(provider));
        Self { deployments, by_type, shared: HashMap::new() }
    }

    pub fn resolve(&mut self, group: &PlannedGroup, usage: &'a JobUse, job: &Job, faults: &mut Faults) -> Resolved<'a> {
        faults.extend(unknown_links(
            &usage.consumes,
            job,
            "consumes",
            job.spec.consumes.iter().map(|link| &*link.name),
        ));
        let mut resolved = Resolved::default();
        for consumed in &job.spec.consumes {
            let entry = usage.consumes.get(&consumed.name);
            let failure = || {
                let Consumed { name, link_type, .. } = consumed;
                let (job, group) = (&usage.name, group.name());
                let link = format!("link '{name}' of type '{link_type}' for job '{job}' in instance group '{group}'");
                Fault::new(format!("cannot resolve {link}")).at(entry.map_or(&job.at, |entry| &entry.at))
            };
            let request = match entry {
                None => Some(Request::default()),
                Some(entry) if is_switched_off(entry) => {
                    faults.extend((!consumed.optional).then(|| failure().note("'nil' blocks it, and it is required")));
                    None
                }
                Some(entry) if ["instances", "properties", "address"].iter().any(|key| has_key(entry, key)) => {
                    resolved.links.extend(manual(entry, faults).map(|link| (consumed.name.clone(), Arc::new(link))));
                    resolved.supplied.push(entry);
                    None
                }
                Some(entry) => Request::read(entry, &consumed.name, faults),
            };
            let Some(request) = request else { continue };
            match self.provider(consumed, &request, &failure) {
                Ok(None) => {}
                Ok(Some(provider)) => {
                    let link = faults.keep(self.link(provider, &request, &failure));
                    resolved.links.extend(link.map(|link| (consumed.name.clone(), link)));
                    resolved.supplied.extend(provider.job.as_ref().map(|(usage, _)| &*usage.properties));
                    resolved.providers.extend(provider.job.as_ref().map(|(_, job)| job.clone()));
                }
                Err(fault) => faults.extend(fault),
            }
        }
        resolved
    }

    fn provider(
        &self,
        consumed: &Consumed,
        request: &Request,
        failure: &impl Fn() -> Fault,
    ) -> crate::fault::Result<Option<&'p Provider<'p, 'a>>> {
        let own = self.deployments[0];
        let deployment = request.deployment.as_ref().map_or(own, Name::as_ref);
        if !self.deployments.contains(&deployment) {
            let fault = failure().note(format!("it comes from deployment '{deployment}'"));
            return Err(fault
                .help("give that manifest with --linked")
                .suggesting(deployment, &self.deployments)
                .into());
        }
        let of_type = self.by_type.get(&*consumed.link_type).into_iter().flatten().copied();
        let of_type: Vec<_> = of_type.filter(|provider| provider.group.manifest.name.is(deployment)).collect();
        let is_named = |provider: &Provider| request.name.as_ref().is_none_or(|name| name.is(&provider.alias));
        let is_open = |provider: &Provider| !provider.is_hidden && (deployment == own || provider.is_shared);
        let matches: Vec<_> = of_type.iter().copied().filter(|one| is_named(one) && is_open(one)).collect();
        let listing = |fault: Fault, providers: &[&Provider]| {
            providers.iter().map(|provider| provider.describe(deployment != own)).fold(fault, Fault::note)
        };
        let fault = match (&matches[..], &request.name) {
            ([only], _) => return Ok(Some(only)),
            ([], None) if consumed.optional => return Ok(None),
            ([], None) => listing(failure().rule(NO_PROVIDER).note("nothing provides that type"), &of_type)
                .help("add a job that provides it, or give the link's instances under 'consumes'"),
            ([], Some(name)) => {
                let fault = failure().rule(NO_PROVIDER).note(format!("nothing offers that type as '{name}'"));
                listing(fault, &of_type).suggesting(&name.text, of_type.iter().map(|provider| &provider.alias))
            }
            (several, _) => listing(failure().note(format!("{} providers match", several.len())), several)
                .rule("ambiguous-link")
                .help("name one with 'as' under its 'provides', and pick it with 'from' under 'consumes'"),
        };
        Err(fault.into())
    }

    fn link(
        &mut self,
        provider: &Provider,
        request: &Request,
        failure: &impl Fn() -> Fault,
    ) -> crate::fault::Result<Arc<Link>> {
        let group = provider.group;
        let network = match &request.network {
            None => group.config.addressable_network(),
            Some(name) => {
                let place = group.config.networks.iter().position(|network| network.name.is(&name.text));
                let note = format!("its provider in instance group '{}' is not on network '{name}'", group.name());
                place.filter(|_| provider.job.is_some()).ok_or_else(|| failure().note(note).at(&name.at))?
            }
        };
        if !group.manifest.name.is(self.deployments[0]) {
            let mut left = None;
            provider.properties.each_scalar(&mut |scalar| left = left.or(scalar.as_str().and_then(first_variable)));
            if let Some(variable) = left {
                let fault = failure().note(format!("it carries the other deployment's variable '{variable}'"));
                return Err(fault.help("give --linked that manifest with its variables interpolated").into());
            }
        }
        let prefers_dns = request.ip_addresses.map_or(group.manifest.features.dns_addresses, |ips| !ips);
        let key = (std::ptr::from_ref(provider).addr(), network, prefers_dns);
        Ok(self.shared.entry(key).or_insert_with(|| Arc::new(provider.link(network, prefers_dns))).clone())
    }
}

impl Request {
    fn read(entry: &Node, own_name: &str, faults: &mut Faults) -> Option<Self> {
        let mut fields =
            link_fields(entry, "a consumed link", "from deployment network ip_addresses name type", faults)?;
        let mut name = fields.name("from").unwrap_or_else(|| Name { text: own_name.into(), at: entry.at.clone() });
        name.text = name.text.rsplit('.').next().unwrap_or_default().into();
        let (deployment, network) = (fields.name("deployment"), fields.name("network"));
        Some(Self { name: Some(name), deployment, network, ip_addresses: fields.flag("ip_addresses") })
    }
}

fn manual(entry: &Node, faults: &mut Faults) -> Option<Link> {
    let mut fields = link_fields(entry, "a manual link", "instances properties address from name type", faults)?;
    if fields.has("from") && (fields.has("instances") || fields.has("properties")) {
        fields.refuse("from", Fault::new("a link cannot have 'from' as well as 'instances' or 'properties'"));
    } else if fields.has("properties") && !fields.has("instances") {
        let fault = Fault::new("a manual link that has 'properties' needs 'instances'");
        fields.refuse("properties", fault.help("if there are none, write 'instances: []'"));
    }
    fields.each("instances", |instance, faults| faults.keep(instance.want_map("a link's instance")));
    let link = route::from_manifest(entry, "a manual link", faults);
    let instances = link.get("instances").and_then(Value::as_list).unwrap_or_default();
    let properties = link.get("properties").cloned().unwrap_or_else(|| Value::Map(Arc::default()));
    Some(Link::new(instances, &properties, link.get("address").unwrap_or(&Value::Null)))
}

fn has_key(entry: &Node, key: &str) -> bool {
    entry.as_map().is_some_and(|entries| entries.get(key).is_some())
}

fn is_switched_off(entry: &Node) -> bool {
    entry.as_str() == Some("nil")
}

/// Opens an entry of `consumes` or `provides`.
fn link_fields<'n, 'f>(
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
fn unknown_links<'k>(entries: &Mapping, job: &Job, verb: &str, known: impl Iterator<Item = &'k str> + Clone) -> Faults {
    let strangers = entries.iter().map(|(key, _)| key).filter(|key| !known.clone().any(|name| name == key.key_text()));
    let warning = |key: &Node| {
        let message = format!("job '{}' {verb} no link '{}', so this is ignored", job.spec.name, key.key_text());
        Fault::warning(message).at(&key.at).rule("unknown-link").suggesting(key.key_text(), known.clone())
    };
    strangers.map(warning).collect()
}
