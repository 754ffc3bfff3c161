//! Checks the defaults that a spec computes from other properties, and refuses cycles among them.

use std::collections::HashSet;

use super::environment::Environment;
use super::helpers;
use super::resolve::Resolver;
use super::tree::{Computed, ComputedSet, Expr, Site, Statement};
use crate::fault::{Fault, Faults};
use crate::template::Source;
use crate::yaml::{Data, Node, Value, route};

/// How long a chain of computed properties may be, each needing the next.
const MAX_CHAIN: usize = 64;

/// How a spec defines a property that is worked out while rendering.
pub struct ComputedSource<'a> {
    pub name: &'a str,
    /// Handlebars text, or lists and maps of it. Without this, the property's default is used.
    pub template: Option<&'a Node>,
    pub default: &'a Value,
    pub merges: bool,
    pub definition: &'a Node,
}

/// The computed properties that are sound, and the faults of the others.
pub(super) fn check(environment: &Environment, spec: &Source, sources: &[ComputedSource]) -> (ComputedSet, Faults) {
    let (mut set, mut faults) = (ComputedSet::new(), Faults::new());
    for ComputedSource { name, template, default, merges, definition } in sources {
        let (mut resolver, mut setup) = (Resolver::new(environment, spec), Vec::new());
        let value = template.map_or(Expr::Literal((*default).clone()), |node| resolver.computed(node, &mut setup));
        let Resolver { faults: found, reads, slots, .. } = resolver;
        let site = Site { source: spec.clone(), at: template.unwrap_or(definition).at.clone(), line: 1 };
        let computed = faults.keep(found.or(Computed { site, reads, merges: *merges, setup, value, slots }));
        set.extend(computed.map(|computed| ((*name).to_owned(), computed)));
    }
    let mut sound = HashSet::new();
    if let Some(fault) = set.keys().find_map(|name| check_chain(&set, &mut vec![name], &mut sound).err()) {
        faults.push(fault);
        set.clear();
    }
    (set, faults)
}

impl Resolver<'_> {
    /// A lone tag gives its value, of any type. Other text gives a string.
    fn computed(&mut self, node: &Node, setup: &mut Vec<Statement>) -> Expr {
        match &node.data {
            Data::List(items) => helpers::call("list", items.iter().map(|item| self.computed(item, setup))),
            Data::Map(entries) => {
                let pairs =
                    entries.iter().flat_map(|(k, v)| [Expr::Literal(k.key_text().into()), self.computed(v, setup)]);
                helpers::call("dict", pairs)
            }
            Data::Scalar(scalar) if scalar.text.contains("{{") => {
                self.pinned = Some(node.at.clone());
                let body = self.text(&scalar.text);
                let mut solid =
                    body.iter().filter(|s| !matches!(s, Statement::Text { text, .. } if text.trim().is_empty()));
                if let (Some(Statement::Print { value, .. }), None) = (solid.next(), solid.next()) {
                    return value.clone();
                }
                let slot = self.slot();
                setup.push(Statement::Capture { slot, body });
                Expr::Variable(slot)
            }
            Data::Scalar(_) => Expr::Literal(route::from_spec(node, "a computed default", &mut self.faults)),
        }
    }
}

/// Follows everything that the last property of `chain` needs.
fn check_chain<'a>(
    set: &'a ComputedSet,
    chain: &mut Vec<&'a str>,
    sound: &mut HashSet<(&'a str, usize)>,
) -> Result<(), Fault> {
    let Some((name, computed)) = chain.last().and_then(|name| set.get_key_value(*name)) else { return Ok(()) };
    if let Some(start) = chain[..chain.len() - 1].iter().position(|earlier| earlier == name) {
        let fault = Fault::new(format!("computed defaults form a cycle: {}", chain[start..].join(" -> ")));
        return Err(computed.site.locate(fault.help("give one of them a plain default")));
    }
    if chain.len() > MAX_CHAIN {
        return Err(computed
            .site
            .locate(Fault::new(format!("computed defaults form a chain of more than {MAX_CHAIN}"))));
    }
    if !sound.contains(&(name.as_str(), chain.len())) {
        for needed in &computed.reads.computed {
            chain.push(needed);
            check_chain(set, chain, sound)?;
            chain.pop();
        }
        sound.insert((name, chain.len()));
    }
    Ok(())
}
