//! Asks a director what is live, with commands that only read.

mod bosh;
mod instances;

use std::collections::HashMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use crate::deployment::Documents;
use crate::deployment::live::{Live, UploadedRelease, UploadedStemcell};
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{self, Node};
use bosh::{Reply, Row, ask, rows, together};
use instances::read_instances;

/// A cloud or runtime config that the director holds.
struct Config {
    id: String,
    kind: ConfigKind,
    name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ConfigKind {
    Cloud,
    Runtime,
}

/// What a director answered about itself and one deployment.
struct Answers {
    /// The deployment's row. It is empty, like its manifest and instances, if there is no such deployment.
    summary: Row,
    manifest: String,
    instances: Vec<Row>,
    configs: Vec<Row>,
    uploads: Live,
}

/// Adds to `documents` what the director knows: its configs where none were given, its releases and stemcells, and the
/// state that it has deployed under the manifest's name.
pub fn complete(documents: &mut Documents) -> Result<()> {
    let name = documents.deployment_name()?;
    let Answers { summary, manifest, instances, configs, uploads } = ask_about(&name)?;
    if documents.teams.is_empty() {
        documents.teams = summary.cell("team_s").lines().map(str::to_owned).collect();
    }
    let is_visible =
        |row: &&Row| row.cell("team").is_empty() || documents.teams.iter().any(|team| team == row.cell("team"));
    let current: Vec<_> = configs.iter().filter(is_visible).filter_map(Config::from_row).collect();
    let used: Vec<_> = summary.cell("config_s").lines().filter_map(Config::from_line).collect();
    let contents = read_configs(current.iter().chain(&used))?;
    let of_kind = |configs: &[Config], kind: ConfigKind| -> Vec<Node> {
        configs.iter().filter(|config| config.kind == kind).map(|config| contents[&config.id].clone()).collect()
    };

    documents.deployed = Some(Box::new(Documents {
        manifest: Some(read_manifest(&name, &manifest)?),
        variables: documents.variables.clone(),
        cloud_configs: of_kind(if used.is_empty() { &current } else { &used }, ConfigKind::Cloud),
        runtime_configs: of_kind(&used, ConfigKind::Runtime),
        linked: documents.linked.clone(),
        teams: documents.teams.clone(),
        live: Some(Live { instances: Some(read_instances(&instances)?), ..in_use(&uploads, &summary) }),
        ..Documents::default()
    }));
    documents.live = Some(uploads);
    if documents.runtime_configs.is_empty() {
        documents.runtime_configs = of_kind(&current, ConfigKind::Runtime);
    }
    if documents.cloud_configs.is_empty() {
        documents.cloud_configs = of_kind(&current, ConfigKind::Cloud);
    }
    if documents.cloud_configs.is_empty() {
        return Err(Fault::new("the director has no cloud config, so it refuses every deploy").into());
    }
    Ok(())
}

fn ask_about(deployment: &str) -> Result<Answers> {
    // The first answer comes alone, so that a login which must be renewed is renewed once.
    let is_deployed = rows(&["deployments"])?.iter().any(|row| row.cell("name") == deployment);
    let choice = format!("--deployment={deployment}");
    let about_it = |command: &'static [&'static str]| match is_deployed {
        true => ask(&[&[choice.as_str()], command].concat()),
        false => Ok(Reply::default()),
    };
    let [summary, manifest, instances, configs, stemcells, releases] = together([
        &|| about_it(&["deployment"]),
        &|| about_it(&["manifest"]),
        &|| about_it(&["instances", "--details"]),
        &|| ask(&["configs"]),
        &|| ask(&["stemcells"]),
        &|| ask(&["releases"]),
    ])?;
    Ok(Answers {
        summary: summary.into_rows().pop().unwrap_or_default(),
        manifest: manifest.into_text(),
        instances: instances.into_rows(),
        configs: configs.into_rows(),
        uploads: Live {
            stemcells: stemcells.into_rows().iter().map(stemcell).collect(),
            releases: releases.into_rows().iter().map(release).collect(),
            instances: None,
        },
    })
}

impl Config {
    fn new(id: &str, kind: &str, name: &str) -> Option<Self> {
        let name = format!("{kind} config '{name}' (id {id})");
        let kind = match kind {
            "cloud" => ConfigKind::Cloud,
            "runtime" => ConfigKind::Runtime,
            _ => return None,
        };
        Some(Self { id: id.to_owned(), kind, name })
    }

    fn from_row(row: &Row) -> Option<Self> {
        Self::new(&row.unstarred("id"), row.cell("type"), row.cell("name"))
    }

    /// `line` is like `7 cloud/default`.
    fn from_line(line: &str) -> Option<Self> {
        let (id, rest) = line.split_once(' ')?;
        let (kind, name) = rest.split_once('/')?;
        Self::new(id, kind, name)
    }
}

/// Each config's content, by its id.
fn read_configs<'c>(configs: impl Iterator<Item = &'c Config>) -> Result<HashMap<String, Node>> {
    let distinct: IndexMap<_, _> = configs.map(|config| (&config.id, config)).collect();
    let read = |config: &&Config| {
        let content: String = rows(&["config", &config.id])?.iter().map(|row| row.cell("content")).collect();
        Ok((config.id.clone(), parse(&content, &config.name)?))
    };
    let contents: Vec<_> = distinct.into_values().collect::<Vec<_>>().par_iter().map(read).collect();
    Faults::gather(contents).map(HashMap::from_iter)
}

/// A deployment that no deploy has finished has no manifest, and so no instance groups.
fn read_manifest(name: &str, text: &str) -> Result<Node> {
    let empty = serde_json::json!({ "name": name, "instance_groups": [] }).to_string();
    parse(if text.trim().is_empty() { &empty } else { text }, &format!("manifest of '{name}'"))
}

fn parse(text: &str, what: &str) -> Result<Node> {
    yaml::parse(text.as_bytes(), &Position::file(format!("the director's {what}")))
}

fn stemcell(row: &Row) -> UploadedStemcell {
    UploadedStemcell {
        name: row.cell("name").to_owned(),
        os: row.cell("os").to_owned(),
        version: row.unstarred("version"),
    }
}

fn release(row: &Row) -> UploadedRelease {
    UploadedRelease { name: row.cell("name").to_owned(), version: row.unstarred("version") }
}

/// Those of `uploads` that a deployment's summary lists.
fn in_use(uploads: &Live, summary: &Row) -> Live {
    let is_listed = |column, name: &str, version: &str| {
        summary.cell(column).lines().any(|line| line.split_once('/') == Some((name, version)))
    };
    let mut used = uploads.clone();
    used.stemcells.retain(|one| is_listed("stemcell_s", &one.name, &one.version));
    used.releases.retain(|one| is_listed("release_s", &one.name, &one.version));
    used
}
