//! Compiles a checked template to ERB that any director can run.
//!
//! The result is one tag of Ruby that appends to `out`. Line 1 also defines the helpers that the template calls, and
//! every statement stays on its source line, so that a director's error points into the Handlebars.

use std::fmt::Write;

use super::helpers;
use super::tree::{Computed, Expr, LoopSlots, Slot, Statement, Template, Test};
use crate::template::SPEC_FIELDS;
use crate::yaml::{Value, ruby_float};

/// The time that Ruby takes to compile one block grows faster than the square of its branches, so a long template is
/// cut into blocks of about this many.
const BRANCHES_PER_BLOCK: usize = 100;

impl Template {
    pub fn to_erb(&self) -> String {
        let mut ruby = Ruby { code: String::new(), line: 1, helpers: Vec::new(), reads_spec: false, branches: 0 };
        for name in self.computed_needed() {
            self.computed.get(name).into_iter().for_each(|computed| ruby.computed(name, computed));
        }
        ruby.push("out = +\"\"");
        ruby.statements(&self.body, "out");

        let mut inputs = String::new();
        if !self.reads.properties.is_empty() {
            inputs += &format!("props = {}; computed = {{}}; ", ruby.call("as_written", ["raw_properties".to_owned()]));
        }
        if ruby.reads_spec {
            let field = ruby.call("unwrapped", ["spec.public_send(key)".to_owned()]);
            let field = ruby.call("as_written", [field]);
            inputs += &format!("instance = %w[{}].to_h {{ |key| [key, {field}] }}; ", SPEC_FIELDS.join(" "));
        }
        format!("<% {}{inputs}{}%><%= out %>", helpers::ruby_definitions(&ruby.helpers), ruby.code)
    }
}

struct Ruby {
    code: String,
    line: usize,
    helpers: Vec<&'static str>,
    reads_spec: bool,
    /// How many branches the Ruby block that is being written has so far.
    branches: usize,
}

fn variable(slot: Slot) -> String {
    format!("v{slot}")
}

impl Ruby {
    fn push(&mut self, statement: &str) {
        self.code.extend([statement, "; "]);
    }

    fn go_to_line(&mut self, line: usize) {
        while self.line < line {
            self.code.truncate(self.code.trim_end_matches([';', ' ']).len());
            self.code.push('\n');
            self.line += 1;
        }
    }

    fn call(&mut self, helper: &'static str, arguments: impl IntoIterator<Item = String>) -> String {
        self.helpers.push(helper);
        format!("h_{helper}.({})", arguments.into_iter().collect::<Vec<_>>().join(", "))
    }

    /// A lambda that stores the property's value, and then replaces itself with one that does nothing.
    fn computed(&mut self, name: &str, computed: &Computed) {
        let (name, outer_branches) = (string(name), std::mem::take(&mut self.branches));
        let supplied = self.call("property", ["props".to_owned(), name.clone()]);
        self.push(&format!("computed[{name}] = lambda do; supplied = {supplied}"));
        if !computed.merges {
            self.push("next unless supplied.nil?");
        }
        computed.setup.iter().for_each(|statement| self.statement(statement, "out"));
        let value = self.expression(&computed.value);
        self.push(&format!("value = {value}"));
        if computed.merges {
            let merged = self.call("merged", ["value", "supplied"].map(str::to_owned));
            self.push(&format!("value = {merged} unless supplied.nil?"));
        }
        let store = self.call("store", ["props".to_owned(), name.clone(), "value".to_owned()]);
        self.push(&format!("{store}; computed[{name}] = -> {{}}; end"));
        self.branches = outer_branches;
    }

    fn statements(&mut self, statements: &[Statement], out: &str) {
        // The count of the block around those that start here.
        let mut outer_branches = None;
        let mut follows_capture = false;
        for statement in statements {
            // A block would hide a captured text from the statement that uses it.
            if self.branches > BRANCHES_PER_BLOCK && !follows_capture {
                self.push(if outer_branches.is_some() { "end; tap do" } else { "tap do" });
                outer_branches.get_or_insert(self.branches);
                self.branches = 0;
            }
            self.statement(statement, out);
            follows_capture = matches!(statement, Statement::Capture { .. });
        }
        if let Some(branches) = outer_branches {
            self.push("end");
            self.branches = branches;
        }
    }

    fn statement(&mut self, statement: &Statement, out: &str) {
        match statement {
            Statement::Text { text, from_partial: true } => self.push(&format!("{out} << {}", string(text))),
            Statement::Text { text, from_partial: false } => {
                for line in text.split_inclusive('\n') {
                    self.push(&format!("{out} << {}", string(line)));
                    self.go_to_line(self.line + usize::from(line.ends_with('\n')));
                }
            }
            Statement::Print { site, value } => {
                self.go_to_line(site.line);
                let value = self.expression(value);
                let printed = self.call("print", [value]);
                self.push(&format!("{out} << {printed}"));
            }
            Statement::Branch { site, test, subjects, body, otherwise } => {
                self.go_to_line(site.line);
                for (subject, slot) in subjects {
                    let subject = self.expression(subject);
                    self.push(&format!("{} = {subject}", variable(*slot)));
                }
                if *test == Test::Always {
                    return self.statements(body, out);
                }
                let tests: Vec<_> = subjects.iter().map(|(_, slot)| self.test(*test, variable(*slot))).collect();
                self.push(&format!("if {}", tests.join(" && ")));
                self.statements(body, out);
                if !otherwise.is_empty() {
                    self.push("else");
                    self.statements(otherwise, out);
                }
                self.push("end");
            }
            Statement::Each { site, over, slots, body, otherwise } => {
                self.go_to_line(site.line);
                self.each(over, *slots, body, otherwise, out);
            }
            Statement::Capture { slot, body } => {
                self.push(&format!("{} = +\"\"", variable(*slot)));
                self.statements(body, &variable(*slot));
            }
        }
    }

    fn each(&mut self, over: &Expr, slots: LoopSlots, body: &[Statement], otherwise: &[Statement], out: &str) {
        let [item, key, index, last] = [slots.item, slots.key, slots.index, slots.last].map(variable);
        let over = self.expression(over);
        let pairs = self.call("pairs", [over]);
        self.push(&format!("{item}s = {pairs}; {item}s.each_with_index do |({key}, {item}), {index}|"));
        self.push(&format!("{last} = {index} + 1 == {item}s.size"));
        self.statements(body, out);
        self.push("end");
        if !otherwise.is_empty() {
            self.push(&format!("if {item}s.empty?"));
            self.statements(otherwise, out);
            self.push("end");
        }
    }

    fn test(&mut self, test: Test, value: String) -> String {
        self.branches += 1;
        match test {
            Test::Always => "true".to_owned(),
            Test::Set => format!("!{value}.nil?"),
            Test::Filled => self.call("filled", [value]),
            Test::Truthy => self.call("truthy", [value]),
        }
    }

    fn expression(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Literal(value) => literal(value),
            Expr::Variable(slot) => variable(*slot),
            Expr::Spec => {
                self.reads_spec = true;
                "instance".to_owned()
            }
            Expr::Property { name, computed } => {
                let property = self.call("property", ["props".to_owned(), string(name)]);
                let first: String = computed.iter().map(|name| format!("computed[{}].(); ", string(name))).collect();
                if first.is_empty() { property } else { format!("({first}{property})") }
            }
            Expr::Link(name) => self.call("link", [string(name)]),
            Expr::Missing(fault) => self.call("fail", [string(&fault.message)]),
            Expr::Either(test, options) => {
                let [first, second] = options.each_ref().map(|option| self.expression(option));
                format!("({} ? found : {second})", self.test(*test, format!("(found = {first})")))
            }
            Expr::Choose(parts) => {
                let [condition, if_true, if_false] = parts.each_ref().map(|part| self.expression(part));
                format!("({} ? {if_true} : {if_false})", self.test(Test::Truthy, condition))
            }
            Expr::Call(helper, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|argument| self.expression(argument)).collect();
                self.call(helper.name, arguments)
            }
        }
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "nil".to_owned(),
        Value::Bool(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::Float(value) => ruby_float(*value),
        Value::Text(text) | Value::Symbol(text) => string(text),
        Value::List(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Map(entries) => {
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{} => {}", string(key), literal(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}

/// A Ruby string in ASCII on one line, which can neither interpolate nor end the ERB tag around it.
fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '#' => quoted.extend(['\\', c]),
            '\n' => quoted += "\\n",
            '>' | '%' if quoted.ends_with(['%', '<']) => quoted.extend(['\\', c]),
            ' '..='~' => quoted.push(c),
            _ => drop(write!(quoted, "\\u{{{:x}}}", u32::from(c))),
        }
    }
    quoted + "\""
}
