//! The names of releases, jobs and packages.

use crate::fault::{Fault, Position, Result};

/// Refuses a name that a director would refuse, or that could not be the name of a folder.
pub fn check_name(what: &str, name: &str, at: &Position) -> Result<()> {
    if crate::job::is_valid_name(name) && name.len() <= 200 {
        return Ok(());
    }
    let fault = Fault::new(format!("'{}' cannot be the name of a {what}", name.escape_debug())).at(at);
    Err(fault.help("use up to 200 of the letters A to Z, digits, '-', '_', '+' and '.'").into())
}
