//! A checked template: partials are expanded and every name is resolved. Rendering, compiling and lint all walk this.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::helpers::Helper;
use crate::fault::{Fault, Position};
use crate::template::Source;
use crate::yaml::Value;

/// The number of a variable. Each binding in a template has one of its own.
pub type Slot = usize;

#[derive(Debug)]
pub struct Template {
    pub source: Source,
    pub body: Vec<Statement>,
    pub reads: Reads,
    pub(super) slots: usize,
    pub(super) computed: Arc<ComputedSet>,
}

/// The names that a template or a computed default reads, anywhere in its text.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    pub properties: IndexSet<String>,
    pub links: IndexSet<String>,
    pub spec_fields: IndexSet<String>,
    /// The computed properties that those properties are, hold or lie within.
    pub computed: IndexSet<String>,
}

/// Where a tag is.
#[derive(Clone, Debug)]
pub struct Site {
    /// The file that holds the tag, which may be a partial or the spec.
    pub source: Source,
    pub at: Position,
    /// The line of the template itself that leads to the tag. A director reports this one.
    pub line: usize,
}

impl Site {
    /// Places a fault here, unless it has a place already.
    pub fn locate(&self, fault: Fault) -> Fault {
        if fault.position.is_some() { fault } else { self.source.locate(fault, &self.at) }
    }
}

#[derive(Debug)]
pub enum Statement {
    /// `from_partial` text takes up no lines of the template itself.
    Text {
        text: String,
        from_partial: bool,
    },
    Print {
        site: Site,
        value: Expr,
    },
    /// Binds each subject to its slot, and runs `body` if every one passes the test.
    Branch {
        site: Site,
        test: Test,
        subjects: Vec<(Expr, Slot)>,
        body: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Each {
        site: Site,
        over: Expr,
        slots: LoopSlots,
        body: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// Binds what `body` writes, in place of writing it.
    Capture {
        slot: Slot,
        body: Vec<Statement>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct LoopSlots {
    pub item: Slot,
    /// A map's key, or a list's index.
    pub key: Slot,
    pub index: Slot,
    pub last: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Always,
    /// Not null.
    Set,
    /// Not null, and not an empty string, list or map.
    Filled,
    /// Filled, and neither `false` nor zero.
    Truthy,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Value),
    Variable(Slot),
    Spec,
    /// A property, or null. The empty name is all of them. The `computed` ones are worked out first.
    Property {
        name: String,
        computed: Vec<String>,
    },
    /// A link, or null.
    Link(String),
    /// Fails for want of a property or a link.
    Missing(Box<Fault>),
    /// The first of two values if it passes the test, else the second, which is only then evaluated.
    Either(Test, Box<[Expr; 2]>),
    /// A condition, and the two values of which only the chosen one is evaluated.
    Choose(Box<[Expr; 3]>),
    Call(&'static Helper, Vec<Expr>),
}

/// A property whose value is worked out while rendering.
#[derive(Debug)]
pub struct Computed {
    pub site: Site,
    pub reads: Reads,
    /// Whether a supplied value is merged over this one, rather than replacing it.
    pub(super) merges: bool,
    pub(super) setup: Vec<Statement>,
    pub(super) value: Expr,
    pub(super) slots: usize,
}

pub type ComputedSet = IndexMap<String, Computed>;

impl Template {
    /// The properties that it reads, itself or through computed ones.
    pub fn properties_needed(&self) -> impl Iterator<Item = &str> {
        let computed = self.computed_needed().into_iter().filter_map(|name| self.computed.get(name));
        self.reads.properties.iter().chain(computed.flat_map(|computed| &computed.reads.properties)).map(String::as_str)
    }

    /// The computed properties that this template needs, and those that they need.
    pub fn computed_needed(&self) -> IndexSet<&str> {
        let mut needed: IndexSet<&str> = self.reads.computed.iter().map(String::as_str).collect();
        let mut next = 0;
        while let Some(name) = needed.get_index(next) {
            needed.extend(self.computed.get(*name).into_iter().flat_map(|c| &c.reads.computed).map(String::as_str));
            next += 1;
        }
        needed
    }
}
