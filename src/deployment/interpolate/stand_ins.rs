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

impl StandIn {
    /// Whether this value lasts through a deploy that declares the variable anew. `converges` is the manifest's
    /// `converge_variables`. A value that waits for a change of stemcell is taken to be renewed at once.
    pub fn is_kept(&self, declaration: &Node, recipe: &Recipe, converges: bool) -> bool {
        let default_mode = if converges { "converge" } else { "no-overwrite" };
        match declaration.get("update_mode").and_then(Node::text).unwrap_or(default_mode) {
            "no-overwrite" => self.recipe.kind == recipe.kind,
            "converge" => self.recipe == *recipe,
            _ => false,
        }
    }
}
