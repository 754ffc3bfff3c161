//! The releases and stemcells that a manifest names, each with a version.

use super::fields::{Fields, Name};
use crate::fault::Faults;
use crate::yaml::Node;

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

impl ReleaseUse {
    pub(super) fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a release", "name version url sha1 stemcell exported_from", faults)?;
        fields.expect(&["version"]);
        let (version, url) = (fields.name("version").unwrap_or_default(), fields.name("url"));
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
        fields.expect(&["version"]);
        let os = fields.name("os").or_else(|| fields.name("name")).unwrap_or_default();
        Some(Self { os, version: fields.name("version").unwrap_or_default(), alias: fields.required_name("alias")? })
    }

    pub fn is_pinned(&self) -> bool {
        is_pinned(&self.version)
    }
}
