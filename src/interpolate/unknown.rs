//! Stand-ins for variables that only a config server has, and of which no declaration says what they are.

use std::str::FromStr;

use sha2::{Digest, Sha256};

use super::generate::Generator;
use super::stand_ins::Recipe;
use crate::fault::{Position, Result};
use crate::yaml::{Mapping, Node};

const TYPES: [&str; 5] = ["password", "certificate", "rsa", "ssh", "user"];

/// How the text starts that stands in for a value of unknown type. So many hex digits follow.
const PREFIX: &str = "stand-in-";
const DIGITS: usize = 12;

/// The keys below which a value is only handed on. Any other decides what there is, and cannot be made up.
const SETTINGS: [&str; 5] = ["properties", "env", "cloud_properties", "options", "tags"];

/// The keys whose own value is only handed on.
const SINGLE_SETTINGS: [&str; 3] = ["url", "sha1", "address"];

/// `NAME` or `NAME=TYPE`, which allows a variable a stand-in. A name that ends in `*` covers all that start so.
#[derive(Clone)]
pub struct StandInRule {
    pattern: String,
    pub(super) kind: Option<&'static str>,
}

impl StandInRule {
    pub(super) fn covers(&self, name: &str) -> bool {
        self.pattern.strip_suffix('*').map_or(self.pattern == name, |start| name.starts_with(start))
    }
}

impl FromStr for StandInRule {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (pattern, kind) = text.split_once('=').map_or((text, None), |(pattern, kind)| (pattern, Some(kind)));
        if pattern.is_empty() || pattern.contains('.') {
            return Err("expected a variable's name, without any part after a dot".into());
        }
        let known = |kind| known_type(kind).ok_or_else(|| format!("the types are {}", TYPES.join(", ")));
        Ok(Self { pattern: pattern.to_owned(), kind: kind.map(known).transpose()? })
    }
}

pub(super) fn known_type(name: &str) -> Option<&'static str> {
    TYPES.into_iter().find(|known| *known == name)
}

/// Whether `value`, under `key`, is a setting or holds only settings.
pub(super) fn is_setting(key: &str, value: &Node) -> bool {
    if value.scalar().is_some() { SINGLE_SETTINGS.contains(&key) } else { SETTINGS.contains(&key) }
}

/// The type that has `field`, where a template may parse that field.
pub(super) fn type_with(field: &str) -> Option<&'static str> {
    match field {
        "ca" | "certificate" | "private_key" => Some("certificate"),
        "public_key" => Some("rsa"),
        "public_key_fingerprint" => Some("ssh"),
        _ => None,
    }
}

/// A well formed value. A certificate signs itself.
pub(super) fn of_type(name: &str, kind: &str, marks_keys: bool, at: &Position) -> Result<Node> {
    let mut options = Mapping::new();
    options.insert(Node::string("is_ca", at), Node::plain(true, at));
    options.insert(Node::string("common_name", at), Node::string("stand-in", at));
    let recipe =
        Recipe { kind: Node::string(kind, at), options: Node::map(options, at), authority: None, consumes: None };
    Ok(Generator::StandIns { marks_keys }.generate(name, &recipe)?.unwrap_or_default())
}

/// Text that is the same wherever `reference` is used, and that [`untyped_in`] finds again.
pub(super) fn untyped(reference: &str, at: &Position) -> Node {
    Node::string(format!("{PREFIX}{}", &hex::encode(Sha256::digest(reference))[..DIGITS]), at)
}

/// Each stand-in for a value of unknown type that is in `text`.
pub fn untyped_in(text: &str) -> impl Iterator<Item = &str> {
    let candidates = text.match_indices(PREFIX).filter_map(|(start, _)| text.get(start..start + PREFIX.len() + DIGITS));
    candidates.filter(|candidate| candidate.bytes().skip(PREFIX.len()).all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether such a stand-in takes the place of a map that may hold the property `name`.
pub fn may_hold(properties: &Node, name: &str) -> bool {
    let mut path = name.split('.').scan(properties, |node, key| node.get(key).inspect(|inner| *node = inner));
    path.any(|node| node.text().is_some_and(|text| untyped_in(text).next().is_some()))
}
