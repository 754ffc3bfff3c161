//! The releases and stemcells that a manifest names, each with a version.

use super::fields::{Fields, Name};
use crate::fault::{Fault, Faults, Rule};
use crate::release::Version;
use crate::yaml::Node;
use crate::yaml::go::{self, Typed};

#[derive(Clone)]
pub struct ReleaseUse {
    pub name: Name,
    /// As written. It is empty if the manifest gives none.
    pub version: Name,
    pub url: Option<Name>,
    pub sha1: Option<Name>,
    pub exported_from: Vec<Export>,
}

/// A stemcell that a release was compiled on.
#[derive(Clone)]
pub struct Export {
    pub os: Name,
    version: Name,
}

pub struct Stemcell {
    pub alias: Name,
    /// The stemcell's full name if the manifest gives it, or else its operating system.
    pub label: Name,
    is_named: bool,
    pub version: Name,
    /// Where the bosh CLI uploads it from.
    pub url: Option<Name>,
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
        let mut fields = Fields::of(node, "a release", "name version url? sha1? stemcell? exported_from", faults)?;
        let (version, url) = (read_version(&mut fields), fields.name("url"));
        fields.expect_value("version", "a version", |written| {
            written.text().is_none_or(|text| text.contains("((") || text.parse::<Version>().is_ok())
        });
        let exported_from = fields.each("exported_from", Export::read);
        Some(Self { version, url, sha1: fields.name("sha1"), exported_from, name: fields.required_name("name")? })
    }

    pub fn pinned_version(&self) -> Option<&Name> {
        is_pinned(&self.version).then_some(&self.version)
    }
}

impl Export {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "an item of 'exported_from'", "os version", faults)?;
        fields.expect(&["os"]);
        Some(Self { version: read_version(&mut fields), os: fields.name("os")? })
    }

    /// Compiled packages serve every stemcell of their major version. Which one `latest` is, is not known.
    pub(super) fn suits(&self, stemcell: &Stemcell) -> bool {
        let major = |version: &Name| version.text.split('.').next().map(str::to_owned);
        stemcell.has_os(&self.os.text)
            && (stemcell.version.is("latest") || major(&self.version) == major(&stemcell.version))
    }
}

impl Stemcell {
    pub(super) fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a stemcell", "alias os name version url? sha1?", faults)?;
        fields.expect(&["os", "name"]);
        let (name, os) = (fields.name("name"), fields.name("os"));
        let (is_named, label) = (name.is_some(), name.or(os).unwrap_or_default());
        let (version, url) = (read_version(&mut fields), fields.name("url"));
        Some(Self { label, is_named, version, url, alias: fields.required_name("alias")? })
    }

    /// A full name is like `bosh-aws-xen-hvm-ubuntu-jammy-go_agent`, where newer ones lack the last part.
    pub fn has_os(&self, os: &str) -> bool {
        let name = self.label.text.trim_end_matches("-go_agent").trim_end_matches("-fips");
        if self.is_named { name.strip_suffix(os).is_some_and(|rest| rest.ends_with('-')) } else { self.label.is(os) }
    }

    /// Whether the two differ at most in version.
    pub fn is_same_line(&self, other: &Self) -> bool {
        match (self.is_named, other.is_named) {
            (true, false) => self.has_os(&other.label.text),
            (false, true) => other.has_os(&self.label.text),
            _ => self.label.is(&other.label.text),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.is_same_line(other) && self.version.is(&other.version.text)
    }

    /// Such as "ubuntu-jammy 1.5".
    pub fn describe(&self) -> String {
        format!("{} {}", self.label, self.version)
    }

    pub fn is_pinned(&self) -> bool {
        is_pinned(&self.version)
    }
}
