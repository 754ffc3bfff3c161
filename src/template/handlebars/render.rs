//! Renders a checked template with no Ruby. `compile.rs` must give the same bytes, or the same first fault.

use std::collections::HashSet;
use std::time::Instant;

use super::helpers::{self, runtime};
use super::tree::{Computed, ComputedSet, Expr, LoopSlots, Site, Statement, Template};
use crate::fault::{Fault, Faults, Result};
use crate::template::redact::Wording;
use crate::template::{Context, MAX_OUTPUT_BYTES, Redactor, SPEC_FIELDS, TIME_LIMIT, out_of_time, too_much_output};
use crate::yaml::Value;

/// How many turns of a loop pass between looks at the clock.
const TURNS_PER_CHECK: usize = 1024;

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
}

impl Computed {
    /// The value that templates see for the computed property `name`.
    pub fn value_of(name: &str, set: &ComputedSet, context: Context) -> Result<Value> {
        let mut run = Run::new(context, set);
        run.compute(name).map_err(|fault| *fault)?;
        Ok(run.properties.lookup(name).map(runtime::as_written).unwrap_or_default())
    }
}

struct Run<'a> {
    context: Context<'a>,
    computed: &'a ComputedSet,
    /// The context's properties, and the computed ones that have been needed so far.
    properties: Value,
    done: HashSet<&'a str>,
    spec: Option<Value>,
    /// Each with the template's own line.
    faults: indexmap::IndexSet<(usize, Fault)>,
    started: Instant,
    turns: usize,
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
            faults: indexmap::IndexSet::new(),
            started: Instant::now(),
            turns: 0,
            stopped: false,
        }
    }

    fn statements(&mut self, statements: &'a [Statement], slots: &mut [Value], out: &mut String) {
        for statement in statements {
            let (site, outcome) = match statement {
                _ if self.stopped => return,
                Statement::Text { text, .. } => {
                    out.push_str(text);
                    continue;
                }
                Statement::Capture { slot, body } => {
                    let mut captured = String::new();
                    self.statements(body, slots, &mut captured);
                    slots[*slot] = captured.into();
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
                    (site, passed.map(|passed| self.statements(if passed { body } else { otherwise }, slots, out)))
                }
                Statement::Each { site, over, slots: names, body, otherwise } => {
                    let pairs = self.evaluate(over, slots, site).and_then(|over| plain(runtime::pairs(&over)));
                    if pairs.as_ref().is_ok_and(Vec::is_empty) {
                        self.statements(otherwise, slots, out);
                    }
                    (site, pairs.and_then(|pairs| self.each(pairs, *names, body, slots, out)))
                }
            };
            if let Err(fault) = outcome {
                self.faults.insert((site.line, site.locate(*fault)));
            }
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
        self.turns += 1;
        let is_late = self.turns.is_multiple_of(TURNS_PER_CHECK) && self.started.elapsed() > TIME_LIMIT;
        self.stopped = is_late || out.len() > MAX_OUTPUT_BYTES;
        if self.stopped { Err(Box::new(if is_late { out_of_time() } else { too_much_output() })) } else { Ok(()) }
    }

    fn evaluate(&mut self, expr: &'a Expr, slots: &[Value], site: &Site) -> Outcome<Value> {
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Variable(slot) => Ok(slots[*slot].clone()),
            Expr::Spec => {
                let field = |name| (name, self.context.spec.get(name).map(runtime::as_written).unwrap_or_default());
                Ok(self.spec.get_or_insert_with(|| Value::map(SPEC_FIELDS.map(field))).clone())
            }
            Expr::Property { name, computed } => {
                computed.iter().try_for_each(|name| self.compute(name))?;
                plain(runtime::property(&self.properties, name))
            }
            Expr::Link(name) => Ok(self.context.links.get(name).map(|link| link.to_value()).unwrap_or_default()),
            Expr::Missing(fault) => Err(fault.clone()),
            Expr::Either(test, options) => match self.evaluate(&options[0], slots, site)? {
                first if runtime::passes(*test, &first) => Ok(first),
                _ => self.evaluate(&options[1], slots, site),
            },
            Expr::Choose(parts) => {
                let is_true = runtime::is_truthy(&self.evaluate(&parts[0], slots, site)?);
                self.evaluate(&parts[if is_true { 1 } else { 2 }], slots, site)
            }
            Expr::Call(helper, arguments) => {
                // Most calls read a field. Borrowing the map keeps threads from contending for its reference count.
                if let ("lookup", [Expr::Variable(slot), Expr::Literal(key)]) = (helper.name, &arguments[..]) {
                    return Ok(helpers::lookup(&slots[*slot], key));
                }
                let values = arguments.iter().map(|argument| self.evaluate(argument, slots, site));
                let outcome = helper.run(&values.collect::<Outcome<Vec<_>>>()?);
                plain(if helper.name == "fail" { outcome.map_err(|text| self.scrubbed(&text, site)) } else { outcome })
            }
        }
    }

    fn scrubbed(&self, message: &str, site: &Site) -> String {
        Redactor::of(self.context).scrub(message, &String::from_utf8_lossy(&site.source.content), Wording::Template)
    }

    fn compute(&mut self, name: &str) -> Outcome<()> {
        let unsound = || Box::new(Fault::new(format!("the computed default of '{name}' has faults")));
        let (name, computed) = self.computed.get_key_value(name).ok_or_else(unsound)?;
        let supplied = self.properties.lookup(name).map(runtime::as_written);
        if self.done.contains(name.as_str()) || (supplied.is_some() && !computed.merges) {
            return Ok(());
        }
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
