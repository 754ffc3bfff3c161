//! Finds the one provider that each consumer asks for.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::entry::{Consumption, LinkRequest, unknown_links};
use super::provider::{Provider, ProvidingJob};
use crate::deployment::config::{JobUse, MOST_COMPARED, MOST_LISTED, Name, VariableLink, in_group};
use crate::deployment::plan::PlannedGroup;
use crate::fault::{Fault, Faults, Kind, Position, Result, Rule};
use crate::job::Job;
use crate::template::{Link, Links};
use crate::yaml::{Node, first_variable};

/// A job's links, and where each comes from.
#[derive(Default)]
pub(in crate::deployment) struct ResolvedLinks<'a> {
    pub links: Links,
    /// The job behind each link that has one, by the link's name.
    pub providers: IndexMap<String, ProvidingJob<'a>>,
    /// Each manual link, as written.
    pub manual: Vec<&'a Node>,
}

pub(in crate::deployment) struct LinkResolver<'p, 'a> {
    /// This deployment's name first, then those of the linked ones.
    deployments: Vec<&'a str>,
    /// By deployment and type.
    offers: HashMap<(&'p str, &'p str), Offers<'p, 'a>>,
    /// Consumers that ask for the same provider, network and kind of address share one link.
    shared: HashMap<(*const Provider<'p, 'a>, usize, bool), Arc<Link>>,
}

/// The providers of one type in one deployment.
#[derive(Default)]
struct Offers<'p, 'a> {
    all: Vec<&'p Provider<'p, 'a>>,
    /// Those that a consumer may have.
    open: Vec<&'p Provider<'p, 'a>>,
    open_by_alias: HashMap<&'p str, Vec<&'p Provider<'p, 'a>>>,
}

/// One link that is asked for.
struct Consumer<'c> {
    asker: Asker<'c>,
    name: &'c str,
    link_type: &'c str,
    is_optional: bool,
    at: &'c Position,
}

enum Asker<'c> {
    Job { name: &'c Name, group: &'c str },
    Variable(&'c Name),
}

impl Consumer<'_> {
    fn failure(&self) -> Fault {
        let asker = match self.asker {
            Asker::Job { name, group } => format!("job '{name}' in instance group '{group}'"),
            Asker::Variable(name) => format!("variable '{name}'"),
        };
        Fault::new(format!("cannot resolve link '{}' of type '{}' for {asker}", self.name, self.link_type)).at(self.at)
    }
}

impl<'p, 'a> LinkResolver<'p, 'a> {
    pub fn new(deployments: Vec<&'a str>, providers: &'p [Provider<'p, 'a>]) -> Self {
        let mut offers = HashMap::<_, Offers>::new();
        for provider in providers {
            let deployment = provider.group.manifest.name.as_ref();
            let of_type = offers.entry((deployment, provider.link_type.as_str())).or_default();
            of_type.all.push(provider);
            if !provider.is_hidden && (deployment == deployments[0] || provider.is_shared) {
                of_type.open.push(provider);
                of_type.open_by_alias.entry(&provider.alias).or_default().push(provider);
            }
        }
        Self { deployments, offers, shared: HashMap::new() }
    }

    pub fn resolve(
        &mut self,
        group: &PlannedGroup,
        usage: &'a JobUse,
        job: &Job,
        faults: &mut Faults,
    ) -> ResolvedLinks<'a> {
        let names = job.spec.consumes.iter().map(|link| &*link.name);
        faults.extend(unknown_links(&usage.consumes, job, "consumes", names));
        let mut resolved = ResolvedLinks::default();
        for link in &job.spec.consumes {
            let entry = usage.consumes.get(&link.name);
            let consumer = Consumer {
                asker: Asker::Job { name: &usage.name, group: group.name() },
                name: &link.name,
                link_type: &link.link_type,
                is_optional: link.optional,
                at: entry.map_or(&usage.name.at, |entry| &entry.at),
            };
            let mut of_entry = Faults::new();
            let consumption = Consumption::read(entry, &link.name, &mut of_entry);
            faults.extend(in_group(group.name(), of_entry));
            match consumption {
                Some(Consumption::Blocked) if !link.optional => {
                    faults.push(consumer.failure().note("'nil' blocks it, and it is required"));
                }
                Some(Consumption::Blocked) | None => {}
                Some(Consumption::Manual(manual)) => {
                    resolved.links.insert(link.name.clone(), Arc::new(manual));
                    resolved.manual.extend(entry);
                }
                Some(Consumption::Resolved(request)) => {
                    let Some(Some(provider)) = faults.keep(self.provider(&consumer, &request)) else { continue };
                    if provider.job.is_some() && provider.group.lacks_addresses() {
                        faults.push(provider.lack_of_addresses(&usage.name.at));
                    }
                    if let Some(shared) = faults.keep(self.link(provider, &consumer, &request)) {
                        resolved.links.insert(link.name.clone(), shared);
                        resolved.providers.extend(provider.job.clone().map(|job| (link.name.clone(), job)));
                    }
                }
            }
        }
        resolved
    }

    /// The faults of a certificate's link. Its provider's address goes into the certificate, and into no template.
    pub fn check(&self, VariableLink { variable, from, link_type }: &VariableLink) -> Faults {
        let consumer = Consumer {
            asker: Asker::Variable(variable),
            name: &from.text,
            link_type,
            is_optional: false,
            at: &from.at,
        };
        let request = LinkRequest { name: Some(from.clone()), ..LinkRequest::default() };
        match self.provider(&consumer, &request) {
            Ok(Some(provider)) if provider.group.lacks_addresses() => provider.lack_of_addresses(&from.at).into(),
            outcome => outcome.err().unwrap_or_default(),
        }
    }

    fn provider(&self, consumer: &Consumer, request: &LinkRequest) -> Result<Option<&'p Provider<'p, 'a>>> {
        let own = self.deployments[0];
        let deployment = request.deployment.as_ref().map_or(own, Name::as_ref);
        let Some(deployment) = self.deployments.iter().copied().find(|known| *known == deployment) else {
            let fault = consumer.failure().note(format!("it comes from deployment '{deployment}'"));
            return Err(fault.kind(Kind::DeploymentNotGiven).suggesting(deployment, &self.deployments).into());
        };
        let no_offers = Offers::default();
        let offers = self.offers.get(&(deployment, consumer.link_type)).unwrap_or(&no_offers);
        let matches = match &request.name {
            Some(name) => offers.open_by_alias.get(name.as_ref()).map_or(&[][..], Vec::as_slice),
            None => &offers.open,
        };
        let failure = |rule, cause: String, candidates: &[&Provider]| {
            let mut fault = consumer.failure().rule(rule).note(cause);
            fault.notes.extend(candidates.iter().take(MOST_LISTED).map(|one| one.describe(deployment != own)));
            if candidates.len() > MOST_LISTED {
                fault.notes.push(format!("and {} more", candidates.len() - MOST_LISTED));
            }
            fault
        };
        let fault = match (matches, &request.name) {
            ([only], _) => return Ok(Some(*only)),
            ([], None) if consumer.is_optional => return Ok(None),
            ([], None) => failure(Rule::UnresolvedLink, "nothing provides that type".to_owned(), &offers.all)
                .help("add a job that provides it, or give the link's instances under 'consumes'"),
            ([], Some(name)) => {
                failure(Rule::UnresolvedLink, format!("nothing offers that type as '{name}'"), &offers.all)
                    .suggesting(&name.text, offers.all.iter().take(MOST_COMPARED).map(|provider| &provider.alias))
            }
            (several, _) => failure(Rule::AmbiguousLink, format!("{} providers match", several.len()), several)
                .help("name one with 'as' under its 'provides', and pick it with 'from' under 'consumes'"),
        };
        Err(fault.into())
    }

    fn link(
        &mut self,
        provider: &'p Provider<'p, 'a>,
        consumer: &Consumer,
        request: &LinkRequest,
    ) -> Result<Arc<Link>> {
        let group = provider.group;
        let network = match &request.network {
            None => group.config.addressable_network(),
            Some(name) => match group.config.networks.get_index_of(&name.text) {
                Some(place) if provider.job.is_some() => place,
                _ => {
                    let note = format!("its provider in instance group '{}' is not on network '{name}'", group.name());
                    return Err(consumer.failure().note(note).at(&name.at).into());
                }
            },
        };
        if !group.manifest.name.is(self.deployments[0]) {
            let mut left = None;
            provider.properties.each_scalar(&mut |scalar| left = left.or(scalar.as_str().and_then(first_variable)));
            if let Some(variable) = left {
                let fault = consumer.failure().note(format!("it carries the other deployment's variable '{variable}'"));
                return Err(fault.kind(Kind::UninterpolatedDeployment).into());
            }
        }
        let prefers_dns = request.ip_addresses.map_or(group.manifest.features.dns_addresses, |ips| !ips);
        let shared = self.shared.entry((provider, network, prefers_dns));
        Ok(shared.or_insert_with(|| Arc::new(provider.link(network, prefers_dns))).clone())
    }
}
