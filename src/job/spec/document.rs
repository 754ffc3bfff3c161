//! A job's spec. Unknown keys are left alone, as bosh and the director leave them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::property::{Property, ancestors};
use crate::fault::{Fault, Faults, Position, Result};
use crate::paths::stays_inside;
use crate::steps::hook::Hook;
use crate::template::Source;
use crate::yaml::{self, Dialect, Node};

/// The package that a spec lists to show that only boshpack can build it. Stock bosh stops at the unknown name.
pub const GUARD: &str = "boshpack";

pub const SPEC_KEYS: [&str; 9] =
    ["name", "description", "templates", "packages", "properties", "consumes", "provides", "logs", "hooks"];

#[derive(Debug)]
pub struct Spec {
    pub name: String,
    pub templates: Vec<TemplateEntry>,
    /// Without the guard.
    pub packages: Vec<Named>,
    pub is_guarded: bool,
    pub hooks: Vec<Named>,
    pub consumes: Vec<Consumed>,
    pub provides: Vec<Provided>,
    pub properties: IndexMap<String, Property>,
    /// What bosh builds without complaint, and a director then refuses.
    pub refusals: Faults,
    /// What was written and has no effect, such as a repeated key.
    pub warnings: Faults,
    pub document: Node,
    pub source: Source,
    /// Every proper prefix of a property's dotted name, with the places of the properties that have it.
    pub(super) parents: HashMap<String, Vec<usize>>,
}

#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub at: Position,
}

impl Named {
    /// `what` names the node, for the fault of its being no text.
    pub fn read(node: &Node, what: &str) -> Result<Self> {
        Ok(Self { name: node.want_text(what)?.to_owned(), at: node.at.clone() })
    }
}

#[derive(Clone, Debug)]
pub struct TemplateEntry {
    /// Below `templates/`.
    pub source: String,
    pub destination: String,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub struct Consumed {
    pub name: String,
    pub link_type: String,
    pub optional: bool,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub struct Provided {
    pub name: String,
    pub link_type: String,
    pub properties: Vec<Named>,
    pub at: Position,
}

/// Whether a director accepts this as the name or version of a release, a job or a package.
pub fn is_valid_name(name: &str) -> bool {
    stays_inside(name) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_+.".contains(c))
}

impl Spec {
    /// Parses a spec. In a bundle's `job.MF`, which a director reads as it stands, `additions` mean nothing.
    pub(in crate::job) fn parse(source: Source, additions: bool) -> Result<Self> {
        let quoted = |faults: Faults| faults.quoting(&source.content);
        let mut dropped = Faults::new();
        let document =
            yaml::parse_authored(&source.content, &source.file, Dialect::Psych, &mut dropped).map_err(quoted)?;
        document.want_map("a job spec").map_err(quoted)?;
        let (mut faults, mut refusals) = (Faults::new(), Faults::new());
        if str::from_utf8(&source.content).is_err() {
            refusals
                .push(Fault::new("a director cannot read a spec in UTF-16").at(&source.file).help("save it as UTF-8"));
        }

        let name = faults.keep(document.text_at("name", "the spec")).unwrap_or_default().to_owned();
        if let Some(node) = document.get("name").filter(|_| !is_valid_name(&name)) {
            refusals.push(Fault::new("a job's name may hold only letters, digits and - _ + .").at(&node.at));
        }
        let templates = faults.keep(templates(&document)).unwrap_or_default();
        let mut packages = faults.keep(names(&document, "packages")).unwrap_or_default();
        let is_guarded = additions && packages.iter().any(|package| package.name == GUARD);
        packages.retain(|package| !is_guarded || package.name != GUARD);
        let hooks = if additions { faults.keep(hooks(&document)).unwrap_or_default() } else { Vec::new() };

        let mut properties = IndexMap::new();
        let definitions = document.get("properties").and_then(|node| faults.keep(node.want_map("'properties'")));
        for (key, definition) in definitions.into_iter().flat_map(|map| map.iter()) {
            let property = faults.keep(Property::parse(key, definition, additions, &mut refusals));
            properties.extend(property.map(|property| (property.name.clone(), property)));
        }
        let mut parents: HashMap<String, Vec<usize>> = HashMap::new();
        for (place, name) in properties.keys().enumerate() {
            ancestors(name).for_each(|parent| parents.entry(parent.to_owned()).or_default().push(place));
        }

        let consumes = links(&document, "consumes", &mut refusals, |node, name, link_type| {
            let optional = node.get("optional").is_some_and(|optional| optional.as_bool() != Some(false));
            Ok(Consumed { name, link_type, optional, at: node.at.clone() })
        });
        let provides = links(&document, "provides", &mut refusals, |node, name, link_type| {
            if node.as_map().is_some_and(|map| map.get("optional").is_some()) {
                return Err(Fault::new(format!("the provided link '{name}' cannot be 'optional'")).at(&node.at).into());
            }
            Ok(Provided { name, link_type, properties: names(node, "properties")?, at: node.at.clone() })
        });
        document.get("logs").and_then(|logs| refusals.keep(logs.want_map("'logs'")));

        let (faults, refusals) = (quoted(faults), quoted(refusals));
        // Whoever has only the bundle cannot mend it.
        let warnings = if additions { quoted(dropped) } else { Faults::new() };
        faults.or(Self {
            name,
            templates,
            packages,
            is_guarded,
            hooks,
            consumes,
            provides,
            properties,
            refusals,
            warnings,
            document,
            source,
            parents,
        })
    }

    pub fn description(&self) -> Option<&str> {
        self.document.get("description")?.text()
    }

    /// Places a fault in the spec and quotes its line.
    pub fn fault(&self, fault: Fault, at: &Position) -> Fault {
        self.source.locate(fault, at)
    }
}

fn names(owner: &Node, key: &str) -> Result<Vec<Named>> {
    let what = format!("an item of '{key}'");
    Faults::gather(owner.list_at(key)?.iter().map(|node| Named::read(node, &what)))
}

fn hooks(document: &Node) -> Result<Vec<Named>> {
    let (hooks, known) = (names(document, "hooks")?, Hook::ALL.map(Hook::name));
    let unknown = hooks.iter().filter(|hook| Hook::named(&hook.name).is_none()).map(|Named { name, at }| {
        let fault = Fault::new(format!("unknown hook '{name}'")).at(at);
        fault.help(format!("the hooks are {}", known.join(", "))).suggesting(name, known)
    });
    unknown.collect::<Faults>().or(hooks)
}

fn templates(document: &Node) -> Result<Vec<TemplateEntry>> {
    let Some(templates) = document.get("templates") else { return Ok(Vec::new()) };
    Faults::gather(templates.want_map("'templates'")?.iter().map(|(source, destination)| {
        let (at, source) = (source.at.clone(), source.want_text("a template's name")?);
        let destination = destination.want_text(&format!("the destination of '{source}'"))?;
        for (path, folder) in [(source, "templates/"), (destination, "the job's folder")] {
            if !stays_inside(path) {
                let fault = Fault::new(format!("'{path}' leaves {folder}")).at(&at);
                return Err(fault.help("use a relative path that does not go above it").into());
            }
        }
        Ok(TemplateEntry { source: source.to_owned(), destination: destination.to_owned(), at })
    }))
}

fn links<T>(
    document: &Node,
    key: &str,
    refusals: &mut Faults,
    link: impl Fn(&Node, String, String) -> Result<T>,
) -> Vec<T> {
    let mut seen = HashSet::new();
    let mut read = |node: &Node| {
        let what = format!("a link under '{key}'");
        let name = node.text_at("name", &what)?;
        if !seen.insert(name.to_owned()) {
            return Err(Fault::new(format!("'{key}' lists the link '{name}' twice")).at(&node.at).into());
        }
        link(node, name.to_owned(), node.text_at("type", &what)?.to_owned())
    };
    let nodes = refusals.keep(document.list_at(key)).unwrap_or_default();
    nodes.iter().filter_map(|node| refusals.keep(read(node))).collect()
}
