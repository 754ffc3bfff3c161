//! Reads a job's `config/hooks.yml`: the steps of each hook.

use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::job::NextState;
use crate::{Result, etcd, images, kubernetes, process, wait};

#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    PreStart,
    PostStart,
    PostDeploy,
    PreStop,
    Drain,
    PostStop,
}

impl Hook {
    pub const ALL: [Hook; 6] =
        [Hook::PreStart, Hook::PostStart, Hook::PostDeploy, Hook::PreStop, Hook::Drain, Hook::PostStop];

    pub fn named(name: &str) -> Option<Hook> {
        Hook::ALL.into_iter().find(|hook| hook.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Hook::PreStart => "pre-start",
            Hook::PostStart => "post-start",
            Hook::PostDeploy => "post-deploy",
            Hook::PreStop => "pre-stop",
            Hook::Drain => "drain",
            Hook::PostStop => "post-stop",
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Http(wait::Http),
    Tcp(wait::Tcp),
    File(wait::File),
    Command(process::Command),
    Signal(process::Signal),
    ImportImages(images::Import),
    KubernetesDrain(kubernetes::Drain),
    KubernetesNodeReady(kubernetes::NodeReady),
    EtcdJoin(etcd::Join),
    EtcdReady(etcd::Ready),
    EtcdDrain(etcd::Drain),
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Step::Http(_) => "http",
            Step::Tcp(_) => "tcp",
            Step::File(_) => "file",
            Step::Command(_) => "command",
            Step::Signal(_) => "signal",
            Step::ImportImages(_) => "import-images",
            Step::KubernetesDrain(_) => "kubernetes-drain",
            Step::KubernetesNodeReady(_) => "kubernetes-node-ready",
            Step::EtcdJoin(_) => "etcd-join",
            Step::EtcdReady(_) => "etcd-ready",
            Step::EtcdDrain(_) => "etcd-drain",
        }
    }

    pub async fn run(&self, next: NextState) -> Result<()> {
        match self {
            Step::Http(step) => step.run().await,
            Step::Tcp(step) => step.run().await,
            Step::File(step) => step.run().await,
            Step::Command(step) => step.run().await,
            Step::Signal(step) => step.run().await,
            Step::ImportImages(step) => step.run().await,
            Step::KubernetesDrain(step) => step.run(next).await,
            Step::KubernetesNodeReady(step) => step.run().await,
            Step::EtcdJoin(step) => step.run().await,
            Step::EtcdReady(step) => step.run().await,
            Step::EtcdDrain(step) => step.run(next).await,
        }
    }
}

/// The whole file. `Starting` is what the steps of the hooks that start a job are read as.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Plan<Starting> {
    pre_start: Option<Starting>,
    post_start: Option<Starting>,
    post_deploy: Option<Starting>,
    pre_stop: Option<Vec<Step>>,
    drain: Option<Vec<Step>>,
    post_stop: Option<Vec<Step>>,
}

/// Starting checks the whole file, so that a bad drain step shows on the canary. Stopping checks only its own half,
/// so that a bad post-start step cannot block the deploy that mends it.
pub fn read(path: &Path, hook: Hook) -> Result<Vec<Step>> {
    let steps = match hook {
        Hook::PreStart => parse(path)?.pre_start,
        Hook::PostStart => parse(path)?.post_start,
        Hook::PostDeploy => parse(path)?.post_deploy,
        Hook::PreStop => parse::<IgnoredAny>(path)?.pre_stop,
        Hook::Drain => parse::<IgnoredAny>(path)?.drain,
        Hook::PostStop => parse::<IgnoredAny>(path)?.post_stop,
    };
    Ok(steps.unwrap_or_default())
}

fn parse<Starting: DeserializeOwned>(path: &Path) -> Result<Plan<Starting>> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let yaml = serde_yaml::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let plan = serde_yaml::with::singleton_map_recursive::deserialize(yaml);
    plan.map_err(|error| format!("{}: {}", path.display(), without_value(&error.to_string(), &text)))
}

/// serde quotes what it found ahead of what it expected. That may be a secret, unless it is one of the plan's keys.
fn without_value(message: &str, plan: &str) -> String {
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or_default();
    let (kind, quoted) = found.split_once(['"', '`']).unwrap_or_default();
    let name = quoted.trim_end_matches('`');
    if quoted.is_empty() || (!name.contains(char::is_whitespace) && plan.contains(&format!("{name}:"))) {
        return message.to_owned();
    }
    format!("{}, expected {expected}", kind.trim_end())
}
