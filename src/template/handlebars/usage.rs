//! How a template uses its properties, for lint.

use std::collections::HashMap;

use super::tree::{Expr, Site, Slot, Statement, Template, Test};

impl Template {
    /// Each property that is printed with no helper around it.
    pub fn printed_properties(&self) -> Vec<(&str, &Site)> {
        let (mut bound, mut printed) = (HashMap::new(), Vec::new());
        visit(&self.body, false, &mut |statement| match statement {
            Statement::Branch { subjects, .. } => {
                let named: Vec<_> =
                    subjects.iter().filter_map(|(expr, slot)| Some((*slot, property_of(expr, &bound)?))).collect();
                bound.extend(named);
            }
            Statement::Print { site, value } => printed.extend(property_of(value, &bound).map(|name| (name, site))),
            _ => {}
        });
        printed
    }

    /// Each property that an `#if_p` block asks for and then never looks at.
    pub fn untested_properties(&self) -> Vec<(&str, &Site)> {
        let mut untested = Vec::new();
        visit(&self.body, true, &mut |statement| {
            let Statement::Branch { site, test: Test::Set, subjects, body, .. } = statement else { return };
            let [(Expr::Property { name, .. }, slot)] = &subjects[..] else { return };
            let mut is_used = false;
            visit(body, true, &mut |inner| {
                is_used |= expressions(inner).into_iter().any(|expr| mentions(expr, *slot, name))
            });
            untested.extend((!is_used).then_some((name.as_str(), site)));
        });
        untested
    }
}

/// Text that is captured goes to a helper, such as `json`, so a caller that looks for raw output skips it.
pub(super) fn visit<'a>(statements: &'a [Statement], into_captures: bool, see: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        see(statement);
        match statement {
            Statement::Branch { body, otherwise, .. } | Statement::Each { body, otherwise, .. } => {
                visit(body, into_captures, see);
                visit(otherwise, into_captures, see);
            }
            Statement::Capture { body, .. } if into_captures => visit(body, into_captures, see),
            _ => {}
        }
    }
}

fn property_of<'a>(expr: &'a Expr, bound: &HashMap<Slot, &'a str>) -> Option<&'a str> {
    match expr {
        Expr::Property { name, .. } => Some(name),
        Expr::Variable(slot) => bound.get(slot).copied(),
        Expr::Either(_, options) => property_of(&options[0], bound),
        _ => None,
    }
}

pub(super) fn expressions(statement: &Statement) -> Vec<&Expr> {
    match statement {
        Statement::Print { value: expr, .. } | Statement::Each { over: expr, .. } => vec![expr],
        Statement::Branch { subjects, .. } => subjects.iter().map(|(expr, _)| expr).collect(),
        Statement::Text { .. } | Statement::Capture { .. } => Vec::new(),
    }
}

fn mentions(expr: &Expr, slot: Slot, property: &str) -> bool {
    let any = |parts: &[Expr]| parts.iter().any(|part| mentions(part, slot, property));
    match expr {
        Expr::Variable(other) => *other == slot,
        Expr::Property { name, .. } => name == property,
        Expr::Either(_, parts) => any(&**parts),
        Expr::Choose(parts) => any(&**parts),
        Expr::Call(_, parts) => any(parts),
        _ => false,
    }
}
