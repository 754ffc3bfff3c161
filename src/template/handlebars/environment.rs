//! Checks all the Handlebars of one job: its computed defaults, its templates and the partials that they include.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::computed::{self, ComputedSource};
use super::resolve::Resolver;
use super::syntax::{self, Element, Spot};
use super::tree::{ComputedSet, Template};
use crate::fault::{Fault, Faults, Result};
use crate::template::Source;

/// What a job's spec declares, which is all that its templates may name.
pub trait Declarations {
    /// Whether `name` is a declared property, a parent of one, or a path into one.
    fn has_property(&self, name: &str) -> bool;
    /// The fault of reading a name that is not, after so many `earlier_faults`.
    fn undeclared_property(&self, name: &str, earlier_faults: usize) -> Fault;
    fn check_link(&self, name: &str) -> std::result::Result<(), Fault>;
    /// The computed properties that reading `name` needs.
    fn computed_within(&self, name: &str) -> Vec<String>;
}

/// Finds a partial by name.
pub type PartialLoader<'a> = &'a dyn Fn(&str) -> std::result::Result<Source, Fault>;

pub(super) struct Partial {
    /// As indented for the tag that includes it.
    pub source: Source,
    pub elements: Vec<Element>,
    pub faults: Faults,
}

#[derive(Default)]
struct Partials {
    files: BTreeMap<String, Source>,
    /// By name and indentation.
    parsed: HashMap<(String, String), Rc<Partial>>,
}

pub struct Environment<'a> {
    pub(super) declarations: &'a dyn Declarations,
    load_partial: PartialLoader<'a>,
    partials: RefCell<Partials>,
}

pub struct Checked {
    /// Those with faults are left out.
    pub computed: Arc<ComputedSet>,
    pub computed_faults: Faults,
    pub templates: Vec<Result<Template>>,
    pub partials: BTreeMap<String, Source>,
}

impl<'a> Environment<'a> {
    pub fn new(declarations: &'a dyn Declarations, load_partial: PartialLoader<'a>) -> Self {
        Self { declarations, load_partial, partials: RefCell::default() }
    }

    pub fn check(self, spec: &Source, computed: &[ComputedSource], sources: &[&Source]) -> Checked {
        let (set, computed_faults) = computed::check(&self, spec, computed);
        let computed = Arc::new(set);
        let templates = sources.iter().map(|source| self.template(source, &computed)).collect();
        Checked { computed, computed_faults, templates, partials: self.partials.into_inner().files }
    }

    fn template(&self, source: &Source, computed: &Arc<ComputedSet>) -> Result<Template> {
        let mut resolver = Resolver::new(self, source);
        let body = resolver.text(source.file.text(&source.content)?);
        let Resolver { faults, reads, slots, .. } = resolver;
        faults.distinct().or(Template { source: source.clone(), body, reads, slots, computed: computed.clone() })
    }

    /// A partial whose own lines have taken on `indent`. The values that it prints do not.
    pub(super) fn partial(&self, name: &str, indent: &str) -> std::result::Result<Rc<Partial>, Fault> {
        let (mut partials, key) = (self.partials.borrow_mut(), (name.to_owned(), indent.to_owned()));
        if let Some(parsed) = partials.parsed.get(&key) {
            return Ok(parsed.clone());
        }
        let written = partials.files.get(name).cloned().map_or_else(|| (self.load_partial)(name), Ok)?;
        partials.files.insert(name.to_owned(), written.clone());
        let Source { file, content, .. } = written;

        // A byte order mark belongs to the start of a file, and a partial lands in the middle of one.
        let lines = file.text(&content)?.trim_start_matches('\u{feff}').split_inclusive('\n');
        let text: String = lines.flat_map(|line| [if line.trim().is_empty() { "" } else { indent }, line]).collect();
        let (source, mut faults) = (Source::new(file, text.as_bytes()), Faults::new());
        let locate = |fault, spot: Spot| source.locate(fault, &spot.within(&source.file));
        let partial = Rc::new(Partial { elements: syntax::parse(&text, &locate, &mut faults), source, faults });
        Ok(partials.parsed.entry(key).or_insert(partial).clone())
    }
}
