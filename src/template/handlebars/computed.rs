//! Checks the defaults that a spec computes from other properties, and refuses cycles among them.

use std::collections::HashSet;
use std::sync::Arc;

use super::helpers;
use super::resolve::{Environment, Resolver};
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

impl Environment<'_> {
    /// Checks a job's computed properties, for the templates that follow. Those with faults are left out.
    pub fn define_computed(
        &mut self,
        spec: &Source,
        sources: &[ComputedSource],
        faults: &mut Faults,
    ) -> Arc<ComputedSet> {
        let mut set = ComputedSet::new();
        for source in sources {
            let mut resolver = Resolver::new(self, spec, None);
            let mut setup = Vec::new();
            let value = source
                .template
                .map_or(Expr::Literal(source.default.clone()), |node| resolver.computed(node, &mut setup));
            let Resolver { faults: found, reads, slots, .. } = resolver;
            let site =
                Site { source: spec.clone(), at: source.template.unwrap_or(source.definition).at.clone(), line: 1 };
            if found.is_empty() {
                set.insert(
                    source.name.to_owned(),
                    Computed { site, reads, merges: source.merges, setup, value, slots },
                );
            }
            faults.extend(found);
        }
        let mut sound = HashSet::new();
        let unsound = set.keys().find_map(|name| check_chain(&set, &mut vec![name], &mut sound).err());
        if let Some(fault) = unsound {
            faults.push(fault);
            set.clear();
        }
        self.computed = Arc::new(set);
        self.computed.clone()
    }
}

impl Resolver<'_, '_> {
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
