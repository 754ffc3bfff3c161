//! Reads a hook's steps from the job's `config/hooks.yml`, and starts each.

use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::Result;
use crate::job::NextState;
use crate::steps::hook::Hook;
use crate::steps::plan::{Plan, Step, without_value};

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

pub fn postponing_file(path: &Path) -> Result<Option<PathBuf>> {
    Ok(parse::<IgnoredAny>(path)?.postpone_if)
}

fn parse<Starting: DeserializeOwned>(path: &Path) -> Result<Plan<Starting>> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Plan::parse(&text).map_err(|error| format!("{}: {}", path.display(), without_value(&error.to_string(), &text)))
}
