//! The releases and stemcells that a manifest names, each with a version.

use super::fields::{Fields, Name};
use crate::fault::{Fault, Faults, Rule};
use crate::yaml::Node;
use crate::yaml::go::{self, Typed};

#[derive(Clone)]
pub struct ReleaseUse {
    pub name: Name,
    /// As written. It is empty if the manifest gives none.
    pub version: Name,
    pub url: Option<Name>,
}

pub struct Stemcell {
    pub alias: Name,
    /// The operating system, or else the stemcell's full name, which holds it.
    pub os: Name,
    pub version: Name,
}

/// Whether a version is one, rather than `latest`, `3.latest` or `create`, which stand for whatever there is.
fn is_pinned(version: &Name) -> bool {
    !version.text.is_empty() && !version.is("create") && !version.text.ends_with("latest")
}

/// The bosh CLI writes a number anew before it sends it, which can make `1.10` another version.
fn read_version(fields: &mut Fields) -> Name {
    fields.expect(&["version"]);
    let version = fields.name("version").unwrap_or_default();
    let sent = match fields.node.get("version").and_then(Node::typed) {
        Some(Typed::Float(number)) => go::format_float(number),
        Some(Typed::Int(number)) => number.to_string(),
        _ => return version,
    };
    if !version.is(&sent) {
        let fault = Fault::warning(format!("the bosh CLI sends version {version} as {sent}")).rule(Rule::ChangedValue);
        fields.faults.push(fault.at(&version.at).help("put the version in quotes"));
    }
    version
}

impl ReleaseUse {
    pub(super) fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a release", "name version url sha1 stemcell exported_from", faults)?;
        let (version, url) = (read_version(&mut fields), fields.name("url"));
        Some(Self { version, url, name: fields.required_name("name")? })
    }

    pub fn pinned_version(&self) -> Option<&Name> {
        is_pinned(&self.version).then_some(&self.version)
    }
}

impl Stemcell {
    pub(super) fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a stemcell", "alias os name version url sha1", faults)?;
        fields.expect(&["os", "name"]);
        let os = fields.name("os").or_else(|| fields.name("name")).unwrap_or_default();
        Some(Self { os, version: read_version(&mut fields), alias: fields.required_name("alias")? })
    }

    /// What tells it from another, such as "ubuntu-jammy 1.5".
    pub fn describe(&self) -> String {
        format!("{} {}", self.os, self.version)
    }

    pub fn is_pinned(&self) -> bool {
        is_pinned(&self.version)
    }
}
