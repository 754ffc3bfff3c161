//! The branches of a template, and which of them a rendering takes.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::tree::{Expr, Site, Statement, Template, Test};
use super::usage::{expressions, visit};
use crate::fault::Position;
use crate::template::Branch;

/// One side of a condition or a loop.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Way {
    /// A partial's block is one block, wherever the partial is included.
    at: Position,
    /// The address of an inline `if`, of which one tag may have several.
    choice: Option<usize>,
    holds: bool,
}

impl Way {
    pub fn of_block(site: &Site, holds: bool) -> Self {
        Self { at: site.at.clone(), choice: None, holds }
    }

    pub fn of_choice(site: &Site, choice: &Expr, holds: bool) -> Self {
        Self { at: site.at.clone(), choice: Some(std::ptr::from_ref(choice).addr()), holds }
    }
}

/// The ways that were taken, and whether each led to a fault.
pub(super) type Trail = HashMap<Way, bool>;

impl Template {
    pub(super) fn branches_on(&self, trail: &Trail, has_failed: bool) -> Vec<Branch> {
        let mut ways = IndexSet::new();
        visit(&self.body, true, &mut |statement| {
            let (site, sides) = match statement {
                Statement::Text { .. } | Statement::Capture { .. } => return,
                Statement::Print { site, .. } | Statement::Branch { site, test: Test::Always, .. } => (site, &[][..]),
                Statement::Each { site, otherwise, .. } if otherwise.is_empty() => (site, &[true][..]),
                Statement::Branch { site, .. } | Statement::Each { site, .. } => (site, &[true, false][..]),
            };
            ways.extend(sides.iter().map(|holds| Way::of_block(site, *holds)));
            expressions(statement).into_iter().for_each(|expr| add_choices(expr, site, &mut ways));
        });
        let is_taken = |way: &Way| trail.get(way).is_some_and(|led_to_fault| *led_to_fault || !has_failed);
        ways.into_iter().map(|way| Branch { is_taken: is_taken(&way), at: way.at }).collect()
    }
}

fn add_choices(expr: &Expr, site: &Site, ways: &mut IndexSet<Way>) {
    let parts = match expr {
        Expr::Choose(parts) => {
            ways.extend([true, false].map(|holds| Way::of_choice(site, expr, holds)));
            &parts[..]
        }
        Expr::Either(_, parts) => &parts[..],
        Expr::Call(_, parts) => parts,
        _ => &[],
    };
    parts.iter().for_each(|part| add_choices(part, site, ways));
}
