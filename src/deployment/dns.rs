//! The DNS names that a director gives instances and links, and the made-up ids in them.

use sha2::{Digest, Sha256};

/// The root domain of a director that keeps the default.
pub const DOMAIN: &str = "bosh";

/// A name as one label of a DNS name.
pub fn label(name: &str) -> String {
    name.to_lowercase().replace('_', "-").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "")
}

/// Whether a name's label starts or ends with a hyphen, which DNS does not allow.
pub fn has_outer_hyphen(name: &str) -> bool {
    let label = label(name);
    label.starts_with('-') || label.ends_with('-')
}

/// Stands in for an instance's random UUID. It depends only on the arguments.
pub fn instance_id(deployment: &str, group: &str, index: usize) -> String {
    let digest = Sha256::digest(format!("{deployment}/{group}/{index}"));
    uuid::Builder::from_random_bytes(std::array::from_fn(|byte| digest[byte])).into_uuid().to_string()
}

/// Stands in for the number of a row in the director's database. It depends only on `name`.
pub fn row_number(name: &str) -> u32 {
    let digest = Sha256::digest(name);
    1 + u32::from_be_bytes([0, digest[0], digest[1], digest[2]])
}

/// The names of some instances on one network.
pub struct DnsNames {
    /// What a short name adds to its query to pick the network.
    network_query: Option<String>,
    /// All that follows the first label.
    suffix: String,
}

impl DnsNames {
    /// `group` is an instance group, or for short names it may be a link's name and type.
    pub fn new(deployment: &str, group: &str, network: &str, short: bool) -> Self {
        if short {
            let suffix = format!("q-g{}.{DOMAIN}", row_number(&format!("{deployment}/{group}")));
            return Self { network_query: Some(format!("n{}", row_number(network))), suffix };
        }
        Self { network_query: None, suffix: [&label(group), &label(network), &label(deployment), DOMAIN].join(".") }
    }

    /// The name of the instance with this id, or with this index in a long name.
    pub fn instance(&self, id: &str) -> String {
        match &self.network_query {
            Some(network) => format!("q-m{}{network}s0.{}", row_number(id), self.suffix),
            None => format!("{id}.{}", self.suffix),
        }
    }

    /// The name that stands for all the instances.
    pub fn all(&self) -> String {
        format!("q-{}s0.{}", self.network_query.as_deref().unwrap_or_default(), self.suffix)
    }
}
