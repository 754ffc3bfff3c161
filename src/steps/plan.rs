//! The whole file: the steps of each hook.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{etcd, general, kubernetes};

/// The steps of a job's hooks.
// `Starting` is what the steps of the hooks that start a job are read as.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Plan<Starting> {
    /// If this file appears before post-start has finished, post-start succeeds and post-deploy runs its steps.
    pub postpone_if: Option<PathBuf>,
    pub pre_start: Option<Starting>,
    pub post_start: Option<Starting>,
    pub post_deploy: Option<Starting>,
    pub pre_stop: Option<Vec<Step>>,
    pub drain: Option<Vec<Step>>,
    pub post_stop: Option<Vec<Step>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    Http(general::Http),
    Tcp(general::Tcp),
    File(general::File),
    Command(general::Command),
    Signal(general::Signal),
    ImportImages(general::ImportImages),
    KubernetesDrain(kubernetes::KubernetesDrain),
    KubernetesNodeReady(kubernetes::KubernetesNodeReady),
    EtcdJoin(etcd::EtcdJoin),
    EtcdReady(etcd::EtcdReady),
    EtcdDrain(etcd::EtcdDrain),
}

impl<Starting: DeserializeOwned> Plan<Starting> {
    pub fn parse(text: &str) -> Result<Self, serde_yaml::Error> {
        serde_yaml::with::singleton_map_recursive::deserialize(reader(text))
    }
}

pub fn reader(text: &str) -> serde_yaml::Deserializer<'_> {
    serde_yaml::Deserializer::from_str(text.trim_start_matches('\u{feff}'))
}

/// serde quotes what it found ahead of what it expected. That may be a secret, unless it is a key in `public`.
pub fn without_value(message: &str, public: &str) -> String {
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or_default();
    let (kind, quoted) = found.split_once(['"', '`']).unwrap_or_default();
    let name = quoted.trim_end_matches('`');
    if quoted.is_empty() || (!name.contains(char::is_whitespace) && public.contains(&format!("{name}:"))) {
        return message.to_owned();
    }
    format!("{}, expected {expected}", kind.trim_end())
}
