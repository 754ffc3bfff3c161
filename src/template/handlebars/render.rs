//! Renders a checked template with no Ruby. `compile.rs` must give the same bytes, or the same first fault.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::branches::{Trail, Way};
use super::helpers::{self, Helper, runtime};
use super::tree::{Computed, ComputedSet, Expr, LoopSlots, Site, Statement, Template};
use crate::fault::{Fault, Faults, Kind, Result};
use crate::template::failure::{MAX_OUTPUT_BYTES, TIME_LIMIT, out_of_time, too_much_output};
use crate::template::redact::{Redactor, Wording};
use crate::template::{Branch, Context, SPEC_FIELDS};
use crate::yaml::Value;

/// How much work one rendering may do. A step is a tag, a call, a turn of a loop, or a small part of what is built.
/// Unlike a clock, this ends a runaway template the same way on every machine, and before it can fill the memory.
const MAX_STEPS: usize = 10_000_000;

/// How many steps pass between looks at the clock.
const STEPS_PER_CHECK: usize = 256;

/// A fault within a loop is placed and compared on every turn.
const STEPS_PER_FAULT: usize = 20;

type Outcome<T> = std::result::Result<T, Box<Fault>>;

impl Template {
    /// Renders the template. After a fault it goes on with the next tag, so as to report every one.
    pub fn render(&self, context: Context) -> Result<String> {
        let mut run = Run::new(context, &self.computed);
        let mut out = String::new();
        run.statements(&self.body, &mut vec![Value::Null; self.slots], &mut out);
        let from_here = |(line, fault): (usize, Fault)| match &fault.position {
            Some(at) if at.file != self.source.file.file => {
                fault.note(format!("reached from {}", self.source.file.moved(line, 0)))
            }
            _ => fault,
        };
        run.faults.into_iter().map(from_here).collect::<Faults>().or(out)
    }

    /// Every branch, and whether rendering takes it.
    pub fn branches(&self, context: Context) -> Vec<Branch> {
        let mut run = Run { trail: Some(Trail::new()), ..Run::new(context, &self.computed) };
        run.statements(&self.body, &mut vec![Value::Null; self.slots], &mut String::new());
        self.branches_on(&run.trail.unwrap_or_default(), !run.faults.is_empty())
    }
}

impl Computed {
    /// Gives the value that templates see for any computed property, and works each out once.
    pub fn values<'a>(set: &'a ComputedSet, context: Context<'a>) -> impl FnMut(&str) -> Result<Value> {
        let mut run = Run::new(context, set);
        move |name| {
            (run.steps, run.stopped) = (0, false);
            run.compute(name).map_err(|fault| *fault)?;
            Ok(run.properties.lookup(name).map(runtime::as_written).unwrap_or_default())
        }
    }
}

struct Run<'a> {
    context: Context<'a>,
    computed: &'a ComputedSet,
    /// The context's properties, and the computed ones that have been needed so far.
    properties: Value,
    done: HashSet<&'a str>,
    // These are made when first read, since that may copy a large value, and a loop reads it many times.
    spec: Option<Value>,
    read_properties: HashMap<&'a str, Value>,
    read_links: HashMap<&'a str, Value>,
    /// By the file whose words it leaves alone.
    redactors: HashMap<&'a str, Redactor>,
    /// Each with the template's own line.
    faults: indexmap::IndexSet<(usize, Fault)>,
    /// Kept only when branches are asked for.
    trail: Option<Trail>,
    started: Instant,
    steps: usize,
    stopped: bool,
}

impl<'a> Run<'a> {
    fn new(context: Context<'a>, computed: &'a ComputedSet) -> Self {
        Self {
            context,
            computed,
            properties: context.properties.clone(),
            done: HashSet::new(),
            spec: None,
            read_properties: HashMap::new(),
            read_links: HashMap::new(),
            redactors: HashMap::new(),
            faults: indexmap::IndexSet::new(),
            trail: None,
            started: Instant::now(),
            steps: 0,
            stopped: false,
        }
    }

    fn statements(&mut self, statements: &'a [Statement], slots: &mut [Value], out: &mut String) {
        for statement in statements {
            let earlier_faults = self.faults.len();
            let (site, outcome) = match statement {
                _ if self.stopped => return,
                Statement::Text { text, .. } => {
                    out.push_str(text);
                    self.steps += 1;
                    continue;
                }
                Statement::Capture { slot, body } => {
                    let mut captured = String::new();
                    self.statements(body, slots, &mut captured);
                    slots[*slot] = captured.into();
                    self.steps += helpers::steps(&slots[*slot]);
                    continue;
                }
                Statement::Print { site, value } => {
                    let printed =
                        self.evaluate(value, slots, site).and_then(|value| plain(runtime::print(&value, out)));
                    (site, printed.and_then(|()| self.within_limits(out)))
                }
                Statement::Branch { site, test, subjects, body, otherwise } => {
                    let passed = subjects.iter().try_fold(true, |passed, (subject, slot)| {
                        slots[*slot] = self.evaluate(subject, slots, site)?;
                        Ok(passed && runtime::passes(*test, &slots[*slot]))
                    });
                    if let Ok(passed) = passed {
                        self.statements(if passed { body } else { otherwise }, slots, out);
                        self.took(|| Way::of_block(site, passed), self.faults.len() > earlier_faults);
                    }
                    (site, passed.map(drop))
                }
                Statement::Each { site, over, slots: names, body, otherwise } => {
                    let pairs = self.evaluate(over, slots, site).and_then(|over| plain(runtime::pairs(&over)));
                    let has_items = pairs.as_ref().ok().map(|pairs| !pairs.is_empty());
                    if has_items == Some(false) {
                        self.statements(otherwise, slots, out);
                    }
                    let outcome = pairs.and_then(|pairs| self.each(pairs, *names, body, slots, out));
                    if let Some(has_items) = has_items {
                        self.took(|| Way::of_block(site, has_items), self.faults.len() > earlier_faults);
                    }
                    (site, outcome)
                }
            };
            if let Err(fault) = outcome {
                self.steps += STEPS_PER_FAULT;
                self.faults.insert((site.line, site.locate(*fault)));
            }
        }
    }

    fn took(&mut self, way: impl FnOnce() -> Way, led_to_fault: bool) {
        if let Some(trail) = &mut self.trail {
            *trail.entry(way()).or_default() |= led_to_fault;
        }
    }

    fn each(
        &mut self,
        pairs: Vec<(Value, Value)>,
        names: LoopSlots,
        body: &'a [Statement],
        slots: &mut [Value],
        out: &mut String,
    ) -> Outcome<()> {
        let count = pairs.len();
        for (index, (key, item)) in pairs.into_iter().enumerate() {
            (slots[names.key], slots[names.item]) = (key, item);
            (slots[names.index], slots[names.last]) = (index.into(), (index + 1 == count).into());
            self.statements(body, slots, out);
            if self.stopped {
                break;
            }
            self.within_limits(out)?;
        }
        Ok(())
    }

    fn within_limits(&mut self, out: &str) -> Outcome<()> {
        if out.len() > MAX_OUTPUT_BYTES {
            return Err(self.stop(too_much_output()));
        }
        self.spend(1)
    }

    fn spend(&mut self, steps: usize) -> Outcome<()> {
        let is_due = (self.steps + steps) / STEPS_PER_CHECK > self.steps / STEPS_PER_CHECK;
        self.steps += steps;
        if self.steps > MAX_STEPS {
            let fault = Fault::new(format!("the template was stopped at the limit of {MAX_STEPS} steps"));
            return Err(self.stop(fault.kind(Kind::OutOfTime).help("look for loops within loops")));
        }
        if is_due && self.started.elapsed() > TIME_LIMIT {
            return Err(self.stop(out_of_time()));
        }
        Ok(())
    }

    fn stop(&mut self, fault: Fault) -> Box<Fault> {
        self.stopped = true;
        Box::new(fault)
    }

    fn evaluate(&mut self, expr: &'a Expr, slots: &[Value], site: &'a Site) -> Outcome<Value> {
        self.spend(1)?;
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Variable(slot) => Ok(slots[*slot].clone()),
            Expr::Spec => {
                let field = |name| (name, self.context.spec.get(name).map(runtime::as_written).unwrap_or_default());
                Ok(self.spec.get_or_insert_with(|| Value::map(SPEC_FIELDS.map(field))).clone())
            }
            Expr::Property { name, computed } => {
                computed.iter().try_for_each(|name| self.compute(name))?;
                if !self.read_properties.contains_key(name.as_str()) {
                    self.read_properties.insert(name, plain(runtime::property(&self.properties, name))?);
                }
                Ok(self.read_properties[name.as_str()].clone())
            }
            Expr::Link(name) => {
                // A director reads a dot in the name as a step into a map, and so finds no such link.
                let read = || self.context.links.get(name).filter(|_| !name.contains('.')).map(|link| link.to_value());
                Ok(self.read_links.entry(name).or_insert_with(|| read().into()).clone())
            }
            Expr::Missing(fault) => Err(fault.clone()),
            Expr::Either(test, options) => match self.evaluate(&options[0], slots, site)? {
                first if runtime::passes(*test, &first) => Ok(first),
                _ => self.evaluate(&options[1], slots, site),
            },
            Expr::Choose(parts) => {
                let is_true = runtime::is_truthy(&self.evaluate(&parts[0], slots, site)?);
                let chosen = self.evaluate(&parts[if is_true { 1 } else { 2 }], slots, site);
                self.took(|| Way::of_choice(site, expr, is_true), chosen.is_err());
                chosen
            }
            Expr::Call(helper, arguments) => {
                // Most calls read a field. Borrowing the map keeps threads from contending for its reference count.
                if let ("lookup", [Expr::Variable(slot), Expr::Literal(key)]) = (helper.name, &arguments[..]) {
                    return Ok(helpers::lookup(&slots[*slot], key));
                }
                let values = arguments.iter().map(|argument| self.evaluate(argument, slots, site));
                let values = values.collect::<Outcome<Vec<_>>>()?;
                self.call(helper, &values, site)
            }
        }
    }

    fn call(&mut self, helper: &Helper, arguments: &[Value], site: &'a Site) -> Outcome<Value> {
        match helper.run(arguments) {
            Ok(value) if helper.only_selects() => Ok(value),
            Ok(value) => self.spend(helpers::steps(&value)).map(|()| value),
            Err(message) if helper.name == "fail" => {
                let redactor = self.redactors.entry(&site.source.file.file);
                let redactor = redactor.or_insert_with(|| Redactor::of(self.context, &[&site.source.content]));
                Err(Box::new(Fault::new(redactor.scrub(&message, Wording::Template)).kind(Kind::Raised)))
            }
            Err(message) => plain(Err(message)),
        }
    }

    fn compute(&mut self, name: &str) -> Outcome<()> {
        let unsound = || Box::new(Fault::new(format!("the computed default of '{name}' has faults")));
        let (name, computed) = self.computed.get_key_value(name).ok_or_else(unsound)?;
        let supplied = self.properties.lookup(name);
        if self.done.contains(name.as_str()) || (supplied.is_some() && !computed.merges) {
            return Ok(());
        }
        let supplied = supplied.map(runtime::as_written);
        let (mut slots, faults_before) = (vec![Value::Null; computed.slots], std::mem::take(&mut self.faults));
        self.statements(&computed.setup, &mut slots, &mut String::new());
        if let Some((_, fault)) = std::mem::replace(&mut self.faults, faults_before).into_iter().next() {
            return Err(Box::new(fault));
        }
        let value = self.evaluate(&computed.value, &slots, &computed.site).map(|value| match supplied {
            Some(supplied) => helpers::merged(&value, &supplied),
            None => value,
        });
        let value = value.map_err(|fault| computed.site.locate(*fault))?;
        // A computed name overlaps no other, so only maps lie on the way to it.
        let _ = self.properties.store(name, value);
        self.done.insert(name);
        Ok(())
    }
}

fn plain<T>(outcome: std::result::Result<T, String>) -> Outcome<T> {
    outcome.map_err(|message| Box::new(Fault::new(message)))
}
