//! The links that a deployment offers: those of its jobs' specs, custom ones, and named disks.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::entry::{is_switched_off, link_fields, unknown_links};
use crate::deployment::config::{Disks, Fields, JobUse, refused};
use crate::deployment::dns::{DOMAIN, row_number};
use crate::deployment::plan::PlannedGroup;
use crate::deployment::releases::ReleasedJob;
use crate::fault::{Fault, Faults, Position};
use crate::job::RenderedFile;
use crate::template::{Link, LinkDns};
use crate::yaml::Value;

/// A job that provides links.
#[derive(Clone)]
pub(in crate::deployment) struct ProvidingJob<'a> {
    pub usage: &'a JobUse,
    pub released: Arc<ReleasedJob>,
}

pub(in crate::deployment) struct Provider<'p, 'a> {
    pub(super) group: &'p PlannedGroup<'a>,
    /// None for a disk.
    pub(super) job: Option<ProvidingJob<'a>>,
    /// The id of each AZ that the director knows of.
    az_ids: Value,
    name: String,
    /// What `from` must say: the manifest's `as`, or else the name.
    pub(super) alias: String,
    pub(super) link_type: String,
    pub(super) properties: Value,
    pub(super) is_shared: bool,
    pub(super) is_hidden: bool,
    at: Position,
}

impl<'p, 'a> Provider<'p, 'a> {
    fn new(group: &'p PlannedGroup<'a>, name: &str, link_type: &str, properties: Value, at: &Position) -> Self {
        let (name, alias, link_type, at) = (name.to_owned(), name.to_owned(), link_type.to_owned(), at.clone());
        Self {
            group,
            job: None,
            az_ids: Value::Null,
            name,
            alias,
            link_type,
            properties,
            is_shared: false,
            is_hidden: false,
            at,
        }
    }

    pub fn of_disks(group: &'p PlannedGroup<'a>) -> Vec<Self> {
        let Disks::Named(disks) = &group.config.disks else { return Vec::new() };
        let properties = |name: &str| Value::map([("name", name.into())]);
        disks.iter().map(|(name, _)| Self::new(group, &name.text, "disk", properties(&name.text), &name.at)).collect()
    }

    pub fn of_job(
        group: &'p PlannedGroup<'a>,
        providing: &ProvidingJob<'a>,
        az_ids: &Value,
        faults: &mut Faults,
    ) -> Vec<Self> {
        let (usage, job, mut providers) = (providing.usage, &providing.released.job, Vec::new());
        for link in &job.spec.provides {
            let properties =
                job.link_properties(link.properties.iter().map(|one| &one.name), &usage.properties, faults);
            providers.push(Self::new(group, &link.name, &link.link_type, properties, &usage.name.at));
        }
        let mut names: HashSet<_> = providers.iter().map(|provider| provider.name.clone()).collect();
        for definition in &usage.custom_providers {
            let Some(mut fields) = Fields::of(definition, "a custom provider", "name type properties?", faults) else {
                continue;
            };
            for key in ["name", "type"] {
                fields.expect_value(key, "a string with text", |value| {
                    value.as_str().is_some_and(|text| !text.is_empty())
                });
            }
            let exported = fields.names("properties");
            let Some((name, link_type)) = fields.required_name("name").zip(fields.required_name("type")) else {
                continue;
            };
            if !names.insert(name.to_string()) {
                faults.push(Fault::new(format!("job '{}' already provides a link '{name}'", usage.name)).at(&name.at));
                continue;
            }
            let mut found = Faults::new();
            let properties = job.link_properties(&exported, &usage.properties, &mut found);
            faults.extend(found.map(|fault| fault.at(&definition.at)));
            providers.push(Self::new(group, &name.text, &link_type.text, properties, &name.at));
        }
        let has_links = !providers.is_empty() || !job.spec.consumes.is_empty();
        if has_links && group.merged_jobs.iter().any(|name| name.is(&usage.name.text)) {
            let problem = format!("job '{}' has links, and both groups that 'migrated_from' joins have it", usage.name);
            faults.push(refused(problem, &usage.name.at).help("list the group itself first under 'migrated_from'"));
        }
        faults.extend(unknown_links(&usage.provides, job, "provides", providers.iter().map(|one| &*one.name)));
        for provider in &mut providers {
            (provider.job, provider.az_ids) = (Some(providing.clone()), az_ids.clone());
            let Some(entry) = usage.provides.get(&provider.name) else { continue };
            (provider.is_hidden, provider.at) = (is_switched_off(entry), entry.at.clone());
            if !provider.is_hidden
                && let Some(mut fields) =
                    link_fields(entry, "a provided link", "as? shared? aliases? name? type?", faults)
            {
                provider.alias = fields.name("as").as_ref().map_or(&*provider.name, AsRef::as_ref).to_owned();
                provider.is_shared = entry.get("shared").and_then(|shared| shared.as_bool()).unwrap_or_default();
                fields.expect_value("aliases", "a list of maps", |aliases| {
                    aliases.as_list().is_some_and(|items| items.iter().all(|alias| alias.as_map().is_some()))
                });
                if provider.is_shared && group.lacks_addresses() {
                    faults.push(provider.lack_of_addresses(&entry.at));
                }
            }
        }
        providers
    }

    /// The fault of a link that is consumed or shared, from a group that [`PlannedGroup::lacks_addresses`].
    pub(super) fn lack_of_addresses(&self, at: &Position) -> Fault {
        let problem = format!("link '{}' comes from errand '{}', which has no IPs yet", self.name, self.group.name());
        refused(problem, at).help("give the errand static IPs, or block the link with 'nil'")
    }

    /// What the director calls the DNS group of this link's instances.
    fn dns_group(&self) -> String {
        format!("{}-{}", self.alias, self.link_type)
    }

    pub(super) fn link(&self, network: usize, prefers_dns: bool) -> Link {
        if self.job.is_none() {
            return Link::new(&[], &self.properties, &Value::Null);
        }
        let names = self.group.names(network, Some(&self.dns_group()));
        Link {
            instances: self.group.link_instances(network, &names, prefers_dns),
            properties: self.properties.clone(),
            address: names.all().into(),
            dns: Some(LinkDns {
                deployment: self.group.manifest.name.to_string(),
                domain: DOMAIN,
                instance_group: self.group.name().to_owned(),
                network: self.group.config.networks[network].name.to_string(),
                group: self.dns_group(),
                uses_short_addresses: self.group.manifest.features.short_dns_addresses,
                uses_link_names: self.group.manifest.features.link_dns_names,
                az_ids: Some(self.az_ids.clone()),
            }),
        }
    }

    /// One line of a list of candidates.
    pub(super) fn describe(&self, is_foreign: bool) -> String {
        let source = self.job.as_ref().map_or_else(|| "a disk".to_owned(), |job| format!("job '{}'", job.usage.name));
        let alias = if self.alias == self.name { String::new() } else { format!(" as '{}'", self.alias) };
        let obstacle = if self.is_hidden {
            ", hidden by 'nil'"
        } else if is_foreign && !self.is_shared {
            ", without 'shared: true'"
        } else {
            ""
        };
        let (name, group, at) = (&self.name, self.group.name(), &self.at);
        format!("{source} in instance group '{group}' provides '{name}'{alias}{obstacle} ({at})")
    }
}

/// The list of a job's provided links that the director adds to its files.
pub(in crate::deployment) fn links_file(providers: &[Provider]) -> RenderedFile {
    let entry = |provider: &Provider| {
        let group = row_number(&format!("{}/{}", provider.group.manifest.name, provider.dns_group())).to_string();
        (group.clone(), json!({"name": provider.alias, "type": provider.link_type, "group": group}))
    };
    let mut entries: Vec<_> = providers.iter().map(entry).collect();
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    let list: serde_json::Value = entries.into_iter().map(|(_, entry)| entry).collect();
    RenderedFile { destination: ".bosh/links.json".to_owned(), content: format!("{list:#}\n").into(), mode: 0o640 }
}
