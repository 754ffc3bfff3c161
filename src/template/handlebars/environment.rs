//! Checks all the Handlebars of one job: its computed defaults, its templates and the partials that they include.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use super::computed::{self, ComputedSource};
use super::resolve::Resolver;
use super::syntax::{self, Element, Spot};
use super::tree::{ComputedSet, Template};
use crate::fault::{Fault, Faults, Result};
use crate::template::Source;

/// What a job's spec declares, which is all that its templates may name.
pub trait Declarations: Sync {
    /// Whether `name` is a declared property, a parent of one, or a path into one. If not, the fault.
    fn check_property(&self, name: &str) -> std::result::Result<(), Fault>;
    fn check_link(&self, name: &str) -> std::result::Result<(), Fault>;
    /// The computed properties that reading `name` needs.
    fn computed_within(&self, name: &str) -> Vec<String>;
}

/// Finds a partial by name.
pub type PartialLoader<'a> = &'a (dyn Fn(&str) -> std::result::Result<Source, Fault> + Sync);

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
    parsed: HashMap<(String, String), Arc<OnceLock<Partial>>>,
}

pub struct Environment<'a> {
    pub(super) declarations: &'a dyn Declarations,
    load_partial: PartialLoader<'a>,
    partials: Mutex<Partials>,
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
        Self { declarations, load_partial, partials: Mutex::default() }
    }

    /// Parsing is most of the time that rendering a job takes, so a second thread shares it. A pool with a thread for
    /// every core would take longer to start than all of this.
    pub fn check(self, spec: &Source, computed: &[ComputedSource], sources: &[&Source]) -> Checked {
        let next = AtomicUsize::new(0);
        let take_templates = || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            places.map_while(|place| Some((place, self.template(sources.get(place)?)))).collect::<Vec<_>>()
        };
        let ((set, computed_faults), mut templates) = thread::scope(|scope| {
            let second = (sources.len() > 1).then(|| thread::Builder::new().spawn_scoped(scope, take_templates));
            let (computed, mut templates) = (computed::check(&self, spec, computed), take_templates());
            let theirs = second.and_then(std::io::Result::ok).map(|second| second.join());
            templates.extend(
                theirs.into_iter().flat_map(|joined| joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            (computed, templates)
        });
        templates.sort_by_key(|(place, _)| *place);
        let computed = Arc::new(set);
        let with_computed = |template| Template { computed: computed.clone(), ..template };
        let templates = templates.into_iter().map(|(_, template)| template.map(with_computed)).collect();
        let partials = self.partials.into_inner().unwrap_or_else(PoisonError::into_inner).files;
        Checked { computed, computed_faults, templates, partials }
    }

    fn template(&self, source: &Source) -> Result<Template> {
        let mut resolver = Resolver::new(self, source);
        let body = resolver.text(source.file.text(&source.content)?);
        let Resolver { faults, reads, slots, .. } = resolver;
        faults.distinct().or(Template { source: source.clone(), body, reads, slots, computed: Arc::default() })
    }

    /// Calls `include` with a partial whose own lines have taken on `indent`. The values that it prints do not.
    pub(super) fn with_partial<T>(
        &self,
        name: &str,
        indent: &str,
        include: impl FnOnce(&Partial) -> T,
    ) -> std::result::Result<T, Fault> {
        let mut partials = self.partials.lock().unwrap_or_else(PoisonError::into_inner);
        let source = partials.files.get(name).cloned().map_or_else(|| (self.load_partial)(name), Ok)?;
        partials.files.insert(name.to_owned(), source.clone());
        let parsed = partials.parsed.entry((name.to_owned(), indent.to_owned())).or_default().clone();
        drop(partials);

        // A byte order mark belongs to the start of a file, and a partial lands in the middle of one.
        let lines = source.file.text(&source.content)?.trim_start_matches('\u{feff}').split_inclusive('\n');
        Ok(include(parsed.get_or_init(|| {
            let text: String =
                lines.flat_map(|line| [if line.trim().is_empty() { "" } else { indent }, line]).collect();
            let (source, mut faults) =
                (Source { file: source.file.clone(), content: text.as_bytes().into() }, Faults::new());
            let locate = |fault, spot: Spot| source.locate(fault, &source.file.moved(spot.line, spot.column));
            Partial { elements: syntax::parse(&text, &locate, &mut faults), source, faults }
        })))
    }
}
