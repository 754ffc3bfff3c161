//! The stand-ins of one state, and whether a config server would keep each value in the next.

use std::collections::HashMap;

use crate::yaml::Node;

/// By the name of the variable.
#[derive(Clone, Default)]
pub struct StandIns(pub(super) HashMap<String, StandIn>);

#[derive(Clone)]
pub(super) struct StandIn {
    pub recipe: Recipe,
    pub value: Node,
}

/// All that a config server makes a value from.
#[derive(Clone, PartialEq)]
pub(super) struct Recipe {
    pub kind: Node,
    /// With their placeholders filled in.
    pub options: Node,
    /// The value of the variable that the option `ca` names.
    pub authority: Option<Node>,
    /// The links from which a certificate takes names.
    pub consumes: Option<Node>,
}

/// What about a deploy decides whether a config server renews a value.
#[derive(Clone, Copy, Default)]
pub struct Renewal {
    /// The manifest's `converge_variables`.
    pub converges: bool,
    pub changes_every_stemcell: bool,
}

impl StandIn {
    /// Whether this value lasts through a deploy that declares the variable anew.
    pub fn is_kept(&self, declaration: &Node, recipe: &Recipe, renewal: Renewal) -> bool {
        match declaration.get("update").and_then(|update| update.get("strategy")?.text()) {
            None | Some("on-deploy") => {}
            Some("on-stemcell-change") if renewal.changes_every_stemcell => {}
            Some(_) => return true,
        }
        let default_mode = if renewal.converges { "converge" } else { "no-overwrite" };
        match declaration.get("update_mode").and_then(Node::text).unwrap_or(default_mode) {
            "no-overwrite" => self.recipe.kind == recipe.kind,
            "converge" => self.recipe == *recipe,
            _ => false,
        }
    }
}
