//! Resolves what is inside a tag: names, paths and calls.

use handlebars::template::{HelperTemplate, Parameter, TemplateElement};
use handlebars::{Path, PathSeg};

use super::resolve::Resolver;
use super::tree::{Expr, Site, Test};
use super::{helpers, syntax};
use crate::fault::Fault;
use crate::template::failure::{missing_link, missing_property};
use crate::template::{LINK_INSTANCE_FIELDS, SPEC_FIELDS};
use crate::yaml::Value;

/// The helpers that evaluate only the arguments they need, or that the spec checks.
pub(super) const FORMS: [&str; 6] = ["p", "link", "if", "and", "or", "coalesce"];

/// What is known of a value's fields before rendering, so that a misspelt one stops the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Unknown,
    Spec,
    Link,
    LinkInstances,
    LinkInstance,
}

#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub expr: Expr,
    pub shape: Shape,
}

impl From<Expr> for Operand {
    fn from(expr: Expr) -> Self {
        Self { expr, shape: Shape::Unknown }
    }
}

type Resolved<T> = Result<T, Fault>;

fn literal(value: impl Into<Value>) -> Expr {
    Expr::Literal(value.into())
}

fn choose(condition: Expr, if_true: Expr, if_false: Expr) -> Expr {
    Expr::Choose(Box::new([condition, if_true, if_false]))
}

fn first_that(test: Test, options: Vec<Expr>) -> Expr {
    let either = |rest, first| Expr::Either(test, Box::new([first, rest]));
    options.into_iter().rev().reduce(either).unwrap_or(Expr::Literal(Value::Null))
}

impl Operand {
    fn field(self, key: &str) -> Resolved<Operand> {
        let (owner, fields): (_, &[&str]) = match self.shape {
            Shape::Spec => ("spec", &SPEC_FIELDS),
            Shape::Link => ("a link", &["instances", "properties", "address"]),
            Shape::LinkInstance => ("a link's instance", &LINK_INSTANCE_FIELDS),
            Shape::Unknown | Shape::LinkInstances => ("", &[key]),
        };
        if !fields.contains(&key) {
            let fault =
                Fault::new(format!("{owner} has no field '{key}'")).help(format!("it has {}", fields.join(", ")));
            return Err(fault.suggesting(key, fields));
        }
        let shape = match (self.shape, key) {
            (Shape::Link, "instances") => Shape::LinkInstances,
            (Shape::LinkInstances, _) => Shape::LinkInstance,
            _ => Shape::Unknown,
        };
        Ok(Operand { expr: helpers::call("lookup", [self.expr, literal(key)]), shape })
    }

    fn name(&self, of: &str) -> Resolved<&str> {
        match &self.expr {
            Expr::Literal(Value::Text(name)) => Ok(name),
            _ => Err(Fault::new(format!("the name of {of} must be a string in quotes"))
                .help("names are checked against the spec when the job is built; 'lookup' reads a key of a map")),
        }
    }
}

impl Resolver<'_> {
    /// Reports a fault and goes on with a stand-in, so that one run finds them all.
    fn or_report(&mut self, outcome: Resolved<Operand>, site: &Site) -> Operand {
        outcome.unwrap_or_else(|fault| {
            self.faults.push(site.locate(fault));
            Expr::Missing(Box::new(Fault::new("unresolved"))).into()
        })
    }

    pub(super) fn call(&mut self, call: &HelperTemplate, site: &Site) -> Operand {
        if call.params.is_empty() && call.hash.is_empty() {
            return self.argument(&call.name, site);
        }
        let (name, arguments) = (syntax::name_of(call).unwrap_or_default(), self.arguments(call, site));
        let outcome = match (name, &arguments[..]) {
            ("p", [names, fallback @ ..]) if fallback.len() <= 1 => Ok(self.p(names, fallback.first(), site)),
            ("link", [name]) => {
                let missing = Expr::Missing(Box::new(missing_link(name.name("a link").unwrap_or_default())));
                Ok(Operand {
                    expr: first_that(Test::Set, vec![self.link(name, site).expr, missing]),
                    shape: Shape::Link,
                })
            }
            _ => Self::helper(name, arguments),
        };
        self.or_report(outcome, site)
    }

    /// A call's arguments. Those written `name=value` come last, as one map with sorted keys.
    pub(super) fn arguments(&mut self, call: &HelperTemplate, site: &Site) -> Vec<Operand> {
        let mut arguments: Vec<_> = call.params.iter().map(|argument| self.argument(argument, site)).collect();
        let mut named: Vec<_> = call.hash.iter().collect();
        named.sort_by_key(|(name, _)| *name);
        let pairs: Vec<_> = named.into_iter().flat_map(|(k, v)| [literal(&**k), self.argument(v, site).expr]).collect();
        match syntax::name_of(call) {
            _ if pairs.is_empty() => {}
            Some("dict") => arguments.extend(pairs.into_iter().map(Operand::from)),
            Some("merge" | "flags") => arguments.push(helpers::call("dict", pairs).into()),
            _ => self.faults.push(site.locate(Fault::new("only 'dict', 'merge' and 'flags' take name=value"))),
        }
        arguments
    }

    pub(super) fn argument(&mut self, argument: &Parameter, site: &Site) -> Operand {
        let outcome = match argument {
            Parameter::Literal(json) => Ok(Expr::Literal(json.into()).into()),
            Parameter::Path(Path::Relative((segments, written))) => self.path(segments, written, site),
            Parameter::Path(Path::Local((levels_up, name, _))) => self.loop_variable(*levels_up, name),
            Parameter::Subexpression(inner) => match inner.as_element() {
                TemplateElement::Expression(call) => Ok(self.call(call, site)),
                _ => Err(Fault::new("cannot parse this tag")),
            },
            _ => Err(Fault::new("cannot parse this tag")),
        };
        self.or_report(outcome, site)
    }

    pub(super) fn helper(name: &str, arguments: Vec<Operand>) -> Resolved<Operand> {
        let keeps_instances = matches!(name, "sort" | "filter" | "reject" | "unique")
            && arguments.first().is_some_and(|a| a.shape == Shape::LinkInstances);
        let shape = if keeps_instances { Shape::LinkInstances } else { Shape::Unknown };
        let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.expr).collect();
        let all = || arguments.iter().rev().cloned();
        let expr = match (name, &arguments[..]) {
            ("if", [condition, a]) => choose(condition.clone(), a.clone(), Expr::Literal(Value::Null)),
            ("if", [condition, a, b]) => choose(condition.clone(), a.clone(), b.clone()),
            ("and", [_, ..]) => all().fold(literal(true), |rest, first| choose(first, rest, literal(false))),
            ("or", [_, ..]) => all().fold(literal(false), |rest, first| choose(first, literal(true), rest)),
            ("coalesce", [_, ..]) => first_that(Test::Filled, arguments),
            _ if FORMS.contains(&name) => {
                return Err(Fault::new(format!("'{name}' has the wrong number of arguments")));
            }
            _ => {
                let unknown = || Fault::new(format!("unknown helper '{name}'")).suggesting(name, helpers::names());
                helpers::find(name).ok_or_else(unknown)?.checked_call(arguments)?
            }
        };
        Ok(Operand { expr, shape })
    }

    /// `p "name"`, `p ["new" , "old"]` or either with a fallback.
    fn p(&mut self, names: &Operand, fallback: Option<&Operand>, site: &Site) -> Operand {
        let names: Vec<Operand> = match &names.expr {
            Expr::Literal(Value::List(names)) => names.iter().map(|name| Expr::Literal(name.clone()).into()).collect(),
            _ => vec![names.clone()],
        };
        let written: Vec<_> = names.iter().filter_map(|name| name.name("a property").ok()).collect();
        let last = fallback.map_or_else(|| Expr::Missing(Box::new(missing_property(&written))), |f| f.expr.clone());
        first_that(Test::Set, names.iter().map(|name| self.property(name, site).expr).chain([last]).collect()).into()
    }

    pub(super) fn property(&mut self, name: &Operand, site: &Site) -> Operand {
        let outcome = name.name("a property").and_then(|name| {
            if !self.environment.declarations.has_property(name) {
                return Err(self.environment.declarations.undeclared_property(name, self.faults.len()));
            }
            let computed = self.environment.declarations.computed_within(name);
            self.reads.properties.insert(name.to_owned());
            self.reads.computed.extend(computed.iter().cloned());
            Ok(Expr::Property { name: name.to_owned(), computed }.into())
        });
        self.or_report(outcome, site)
    }

    pub(super) fn link(&mut self, name: &Operand, site: &Site) -> Operand {
        let outcome = name.name("a link").and_then(|name| {
            self.environment.declarations.check_link(name)?;
            self.reads.links.insert(name.to_owned());
            Ok(Operand { expr: Expr::Link(name.to_owned()), shape: Shape::Link })
        });
        self.or_report(outcome, site)
    }

    fn loop_variable(&self, levels_up: usize, name: &str) -> Resolved<Operand> {
        let slots = self.scopes.iter().rev().filter_map(|scope| scope.each).nth(levels_up);
        let slots = slots.ok_or_else(|| Fault::new(format!("'@{name}' is not inside an '#each'")))?;
        Ok(Operand::from(match name {
            "index" => Expr::Variable(slots.index),
            "key" => Expr::Variable(slots.key),
            "first" => helpers::call("not", [Expr::Variable(slots.index)]),
            "last" => Expr::Variable(slots.last),
            _ => {
                return Err(
                    Fault::new(format!("unknown name '@{name}'")).suggesting(name, ["index", "key", "first", "last"])
                );
            }
        }))
    }

    fn path(&mut self, segments: &[PathSeg], written: &str, site: &Site) -> Resolved<Operand> {
        let keys: Vec<_> =
            segments.iter().filter_map(|s| if let PathSeg::Named(key) = s { Some(&**key) } else { None }).collect();
        let from_root = written.starts_with("@root");
        let levels_up = if from_root { usize::MAX } else { segments.len() - keys.len() };
        let says_this = written == "this" || ["this.", "this/", "./"].iter().any(|start| written.starts_with(start));
        let names = || self.scopes.iter().rev().flat_map(|scope| &scope.names);
        let named = names().find(|(name, _)| keys.first() == Some(&&**name) && levels_up == 0 && !says_this);
        let this = self.scopes.iter().rev().filter_map(|scope| scope.this.clone()).nth(levels_up);

        let (start, rest) = match (named, this, &keys[..]) {
            (Some((_, named)), _, [_, rest @ ..]) => (named.clone(), rest),
            (_, Some(this), rest) if says_this || levels_up > 0 || rest.first() != Some(&"spec") => (this, rest),
            (_, _, ["spec", "properties", name @ ..]) => {
                return Ok(self.property(&literal(name.join(".")).into(), site));
            }
            (_, _, ["spec", "links", name, rest @ ..]) => (self.link(&literal(*name).into(), site), rest),
            (_, _, ["spec", rest @ ..]) => {
                self.reads.spec_fields.extend(rest.first().map(|field| (*field).to_owned()));
                (Operand { expr: Expr::Spec, shape: Shape::Spec }, rest)
            }
            (_, _, []) => return Err(Fault::new(format!("'{written}' has no meaning outside '#each' and '#with'"))),
            (_, _, [first, ..]) => {
                let fault = Fault::new(format!("unknown name '{first}'"));
                let property = keys.join(".");
                return Err(if self.environment.declarations.has_property(&property) {
                    fault.help(format!("to read the property, write (p \"{property}\")"))
                } else {
                    fault.suggesting(first, names().map(|(name, _)| &**name).chain(["spec"]))
                });
            }
        };
        rest.iter().try_fold(start, |value, key| value.field(key))
    }
}
