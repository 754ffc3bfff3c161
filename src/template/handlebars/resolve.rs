//! Turns parsed elements into checked statements, expanding partials on the way.

use handlebars::template::HelperTemplate;

use super::environment::Environment;
use super::expression::{Operand, Shape};
use super::helpers;
use super::syntax::{self, Block, Element, MAX_NESTING, Size, Spot};
use super::tree::{Expr, LoopSlots, Reads, Site, Slot, Statement, Test};
use crate::fault::{Fault, Faults, Position};
use crate::template::Source;

const BLOCKS: [&str; 7] = ["if", "unless", "each", "with", "let", "if_p", "if_link"];

/// The names that one block or partial brings into reach.
#[derive(Default)]
pub(super) struct Scope {
    pub names: Vec<(String, Operand)>,
    /// What `this` means, if the block changes that.
    pub this: Option<Operand>,
    pub each: Option<LoopSlots>,
}

pub(super) struct Resolver<'a> {
    pub environment: &'a Environment<'a>,
    pub scopes: Vec<Scope>,
    pub reads: Reads,
    pub faults: Faults,
    pub slots: usize,
    /// For text within the spec, the place that stands for all of it.
    pub pinned: Option<Position>,
    source: Source,
    /// The partials being expanded, outermost first, each with the line that includes it.
    including: Vec<(String, usize)>,
    size: Size,
}

type Resolved<T> = Result<T, Fault>;

impl<'a> Resolver<'a> {
    pub fn new(environment: &'a Environment<'a>, source: &Source) -> Self {
        Self {
            environment,
            scopes: Vec::new(),
            reads: Reads::default(),
            faults: Faults::new(),
            slots: 0,
            pinned: None,
            source: source.clone(),
            including: Vec::new(),
            size: Size::default(),
        }
    }

    pub fn text(&mut self, text: &str) -> Vec<Statement> {
        let mut faults = Faults::new();
        let elements = syntax::parse(text, &|fault, spot| self.site(spot).locate(fault), &mut faults);
        self.faults.extend(faults);
        self.statements(&elements)
    }

    pub fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn site(&self, spot: Spot) -> Site {
        let pinned = self.pinned.clone().filter(|_| self.including.is_empty());
        let line = if self.pinned.is_some() { 1 } else { self.including.first().map_or(spot.line, |(_, line)| *line) };
        Site { source: self.source.clone(), at: pinned.unwrap_or(spot.within(&self.source.file)), line }
    }

    fn statements(&mut self, elements: &[Element]) -> Vec<Statement> {
        let mut statements = Vec::new();
        for element in elements {
            element.add_to(&mut self.size);
            if let Err(fault) = self.size.check() {
                self.faults.push(fault.at(&self.source.file));
                break;
            }
            let (spot, outcome) = match element {
                Element::Text(text) => {
                    let from_partial = self.pinned.is_some() || !self.including.is_empty();
                    statements.push(Statement::Text { text: text.clone(), from_partial });
                    continue;
                }
                Element::Expression(spot, call) => {
                    let site = self.site(*spot);
                    let value = self.call(call, &site);
                    statements.push(Statement::Print { site, value: value.expr });
                    continue;
                }
                Element::Block(block) => (block.spot, self.block(block, &mut statements)),
                Element::Partial { spot, name, arguments, indent } => {
                    (*spot, self.partial(*spot, name, arguments, indent).map(|expanded| statements.push(expanded)))
                }
            };
            if let Err(fault) = outcome {
                self.faults.push(self.site(spot).locate(fault));
            }
        }
        statements
    }

    fn check_depth(&self) -> Resolved<()> {
        if self.scopes.len() >= MAX_NESTING {
            return Err(Fault::new(format!("blocks and partials nest more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    fn within(&mut self, scope: Scope, elements: &[Element]) -> Vec<Statement> {
        self.scopes.push(scope);
        let statements = self.statements(elements);
        self.scopes.pop();
        statements
    }

    fn block(&mut self, block: &Block, statements: &mut Vec<Statement>) -> Resolved<()> {
        let site = self.site(block.spot);
        let name = syntax::name_of(&block.call).unwrap_or_default();
        self.check_depth()?;
        if !BLOCKS.contains(&name) {
            return self.helper_block(name, block, statements);
        }
        let arguments: Vec<_> = block.call.params.iter().map(|argument| self.argument(argument, &site)).collect();
        let takes_several = matches!(name, "let" | "if_p" | "if_link");
        if arguments.is_empty() || (arguments.len() > 1 && !takes_several) || !block.call.hash.is_empty() {
            let count = if takes_several { "one or more arguments" } else { "one argument" };
            let fault = Fault::new(format!("'#{name}' takes {count}"));
            return Err(fault.help(r#"put a call in brackets, as in {{#if (p "enabled")}}"#));
        }
        let most_names = match name {
            "if" | "unless" => 0,
            "each" => 2,
            _ => arguments.len(),
        };
        if block.names.len() > most_names {
            return Err(Fault::new(format!("this '#{name}' gives {most_names} values, not {}", block.names.len())));
        }
        let (test, subjects) = match name {
            "each" => {
                statements.extend(arguments.into_iter().next().map(|over| self.each(site, over, block)));
                return Ok(());
            }
            "if_p" => (Test::Set, arguments.iter().map(|name| self.property(name, &site)).collect()),
            "if_link" => (Test::Set, arguments.iter().map(|name| self.link(name, &site)).collect()),
            "unless" => (Test::Truthy, arguments.into_iter().map(|a| helpers::call("not", [a.expr]).into()).collect()),
            "let" => (Test::Always, arguments),
            _ => (Test::Truthy, arguments),
        };
        let (subjects, bound) = self.bind(subjects);
        let this = bound.first().filter(|_| name == "with").cloned();
        let scope = Scope { names: block.names.iter().cloned().zip(bound).collect(), this, each: None };
        let (body, otherwise) = (self.within(scope, &block.body), self.statements(&block.otherwise));
        statements.push(Statement::Branch { site, test, subjects, body, otherwise });
        Ok(())
    }

    /// Gives each value a slot. A literal stands for itself, so that it can still name a property.
    fn bind(&mut self, values: Vec<Operand>) -> (Vec<(Expr, Slot)>, Vec<Operand>) {
        let bind = |Operand { expr, shape }| {
            let slot = self.slot();
            let bound = if let Expr::Literal(_) = expr { expr.clone() } else { Expr::Variable(slot) };
            ((expr, slot), Operand { expr: bound, shape })
        };
        values.into_iter().map(bind).unzip()
    }

    fn each(&mut self, site: Site, over: Operand, block: &Block) -> Statement {
        let slots = LoopSlots { item: self.slot(), key: self.slot(), index: self.slot(), last: self.slot() };
        let shape = if over.shape == Shape::LinkInstances { Shape::LinkInstance } else { Shape::Unknown };
        let item = Operand { expr: Expr::Variable(slots.item), shape };
        let names = block.names.iter().cloned().zip([item.clone(), Expr::Variable(slots.key).into()]).collect();
        let body = self.within(Scope { names, this: Some(item), each: Some(slots) }, &block.body);
        Statement::Each { site, over: over.expr, slots, body, otherwise: self.statements(&block.otherwise) }
    }

    /// Any helper works as a block, and takes the block's text as its first argument.
    fn helper_block(&mut self, name: &str, block: &Block, statements: &mut Vec<Statement>) -> Resolved<()> {
        if helpers::find(name).is_none() {
            let known = BLOCKS.into_iter().chain(helpers::names());
            return Err(Fault::new(format!("unknown block '#{name}'")).suggesting(name, known));
        }
        if !block.otherwise.is_empty() || !block.names.is_empty() {
            return Err(Fault::new(format!("'#{name}' takes neither {{{{else}}}} nor 'as |…|'")));
        }
        let (slot, site) = (self.slot(), self.site(block.spot));
        statements.push(Statement::Capture { slot, body: self.within(Scope::default(), &block.body) });
        let arguments = std::iter::once(Expr::Variable(slot).into()).chain(self.arguments(&block.call, &site));
        let value = Self::helper(name, arguments.collect())?.expr;
        statements.push(Statement::Print { site: self.site(block.end), value });
        Ok(())
    }

    fn partial(&mut self, spot: Spot, name: &str, arguments: &HelperTemplate, indent: &str) -> Resolved<Statement> {
        if let Some(first) = self.including.iter().position(|(including, _)| including == name) {
            let cycle: String = self.including[first..].iter().map(|(name, _)| format!("{name} -> ")).collect();
            return Err(Fault::new(format!("a partial includes itself: {cycle}{name}")));
        }
        if arguments.params.len() > 1 {
            return Err(Fault::new("a partial takes one value for 'this', and any others as name=value"));
        }
        self.check_depth()?;
        let site = self.site(spot);
        let mut named: Vec<_> = arguments.hash.iter().collect();
        named.sort_by_key(|(name, _)| *name);
        let values = named.iter().map(|(_, value)| *value).chain(&arguments.params);
        let values = values.map(|value| self.argument(value, &site)).collect();
        let (subjects, mut bound) = self.bind(values);
        let this = arguments.params.first().and_then(|_| bound.pop());
        let names = named.into_iter().map(|(name, _)| name.clone()).zip(bound).collect();

        let partial = self.environment.partial(name, indent)?;
        self.faults.extend(partial.faults.clone());
        let including_source = std::mem::replace(&mut self.source, partial.source.clone());
        self.including.push((name.to_owned(), site.line));
        let body = self.within(Scope { names, this, each: None }, &partial.elements);
        self.including.pop();
        self.source = including_source;
        Ok(Statement::Branch { site, test: Test::Always, subjects, body, otherwise: Vec::new() })
    }
}
