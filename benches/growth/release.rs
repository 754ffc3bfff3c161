//! The `release`, `package` and `blob` commands.

use crate::Case;

pub const CASES: &[Case] = &[];
