//! An instance as templates see it: the fields of `spec`, and its entry in a link.

use super::group::{Instance, PlannedGroup};
use crate::deployment::config::NetworkKind;
use crate::deployment::dns::{self, DnsNames};
use crate::fault::Faults;
use crate::yaml::{Value, route};

impl PlannedGroup<'_> {
    /// The DNS names of these instances on one of their networks. `link` is a link's name and type.
    pub fn names(&self, network: usize, link: Option<&str>) -> DnsNames {
        let features = self.manifest.features;
        let group = link.filter(|_| features.link_dns_names).unwrap_or(self.name());
        let network = &self.config.networks[network].name.text;
        DnsNames::new(&self.manifest.name.text, group, network, features.short_dns_addresses)
    }

    fn address(&self, instance: &Instance, network: usize, names: &DnsNames, prefers_dns: bool) -> Value {
        if prefers_dns || self.networks[network].kind == NetworkKind::Dynamic {
            names.instance(&instance.id).into()
        } else {
            instance.addresses[network].ip.to_string().into()
        }
    }

    /// The `instances` of a link to this group, in the director's order: the bootstrap instance, the rest of its AZ,
    /// then the other AZs by name. Fields are in the order of `LINK_INSTANCE_FIELDS`, as the Ruby worker needs.
    pub fn link_instances(&self, network: usize, names: &DnsNames, prefers_dns: bool) -> Value {
        let first_az = self.instances.iter().find(|instance| instance.bootstrap).map(|instance| &instance.az);
        let mut instances: Vec<_> = self.instances.iter().collect();
        if self.is_live {
            instances.sort_by_key(|instance| &instance.id);
        }
        instances.sort_by_key(|instance| (!instance.bootstrap, Some(&instance.az) != first_az, &instance.az));
        Value::list(instances.into_iter().map(|instance| {
            Value::map([
                ("name", self.name().into()),
                ("index", instance.index.into()),
                ("id", Value::Text(instance.id.clone())),
                ("az", instance.az.as_deref().into()),
                ("address", self.address(instance, network, names, prefers_dns)),
                ("bootstrap", instance.bootstrap.into()),
            ])
        }))
    }

    /// All that `spec` has under create-env. The CPI's jobs run where there is no address.
    pub fn create_env_spec(&self, instance: &Instance, job: &str) -> Value {
        let address = instance.addresses[self.config.addressable_network()].ip.to_string();
        let network = Value::map(["ip", "netmask", "gateway"].map(|field| (field, "".into())));
        let mut fields = vec![
            ("index", 0usize.into()),
            ("id", Value::Text(instance.id.clone())),
            ("az", "unknown".into()),
            ("bootstrap", true.into()),
            ("job", Value::map([("name", job.into())])),
            ("deployment", Value::Text(self.manifest.name.text.clone())),
        ];
        fields.extend(self.has_vms.then(|| ("address", address.into())));
        fields.push(("networks", Value::map([("default", network)])));
        Value::map(fields)
    }

    /// The fields of `spec` that are the same for every job of an instance. `jobs` is `spec.job`.
    pub fn spec(&self, instance: &Instance, jobs: &Value) -> Vec<(&'static str, Value)> {
        let (manifest, addressable) = (self.manifest, self.config.addressable_network());
        let networks = self.config.networks.values().enumerate().map(|(place, network)| {
            let names = DnsNames::new(&manifest.name.text, self.name(), &network.name.text, false);
            let mut settings = self.network_settings(instance, place);
            settings.push(("dns_record_name", names.instance(&instance.index.to_string()).into()));
            (network.name.text.clone(), Value::map(settings))
        });
        let names = self.names(addressable, None);
        let disks = &self.machine.disks;
        let disk = if disks.is_empty() { Some(0) } else { disks.get(&None).map(|mounted| mounted.megabytes) };
        vec![
            ("deployment", Value::Text(manifest.name.text.clone())),
            ("job", jobs.clone()),
            ("index", instance.index.into()),
            ("bootstrap", instance.bootstrap.into()),
            ("name", self.name().into()),
            ("id", Value::Text(instance.id.clone())),
            ("az", instance.az.as_deref().into()),
            ("networks", Value::map(networks)),
            ("dns_domain_name", dns::DOMAIN.into()),
            ("address", self.address(instance, addressable, &names, manifest.features.dns_addresses)),
            ("persistent_disk", disk.into()),
            ("ip", instance.addresses[addressable].ip.to_string().into()),
        ]
    }

    /// What the director tells the IaaS and the agent about an instance's place on one of its networks.
    pub fn network_settings(&self, instance: &Instance, network: usize) -> Vec<(&'static str, Value)> {
        let (ip, subnet) = (instance.addresses[network].ip, instance.addresses[network].subnet);
        let (kind, netmask) = match self.networks[network].kind {
            NetworkKind::Manual => ("manual", subnet.range.map(|range| range.netmask().to_string())),
            NetworkKind::Dynamic => ("dynamic", Some("255.0.0.0".to_owned())),
            NetworkKind::Vip => ("vip", None),
        };
        let cloud_properties = self.networks[network].cloud_properties.as_ref().unwrap_or(&subnet.cloud_properties);
        let nic_group = self.config.networks[network].nic_group.filter(|_| kind != "dynamic");
        let gateway = subnet.gateway.map(|gateway| gateway.to_string());
        let texts = |texts: Vec<&str>| (!texts.is_empty()).then(|| Value::list(texts.into_iter().map(Value::from)));
        let settings = [
            ("type", kind.into()),
            ("ip", ip.to_string().into()),
            ("prefix", subnet.block_of(ip).prefix_len().to_string().into()),
            ("netmask", netmask.into()),
            ("cloud_properties", route::from_manifest(cloud_properties, "", &mut Faults::new())),
            ("default", texts(self.config.networks[network].default_for.clone()).into()),
            ("nic_group", nic_group.map(|number| number.to_string()).into()),
            ("dns", texts(subnet.dns.iter().map(AsRef::as_ref).collect()).into()),
            ("gateway", gateway.or_else(|| (kind == "dynamic").then(|| "10.0.0.1".to_owned())).into()),
        ];
        settings.into_iter().filter(|(_, value): &(_, Value)| !value.is_null()).collect()
    }
}
