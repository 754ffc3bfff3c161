//! The regular expressions of a test.

use fancy_regex::{Regex, RegexBuilder};

use crate::fault::{Fault, Result};
use crate::yaml::Node;

/// `what` names the key that holds it.
pub(super) fn parse(node: &Node, what: &str) -> Result<Box<Regex>> {
    let built = RegexBuilder::new(node.want_text(what)?).multi_line(true).build();
    Ok(Box::new(built.map_err(|error| Fault::new(format!("invalid pattern: {error}")).at(&node.at))?))
}

pub(super) fn is_match(pattern: &Regex, text: &str) -> Result<bool> {
    Ok(pattern.is_match(text).map_err(|error| Fault::new(format!("the pattern gave up: {error}")))?)
}
