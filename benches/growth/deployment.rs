//! The `deployment` commands.

use crate::Case;

pub const CASES: &[Case] = &[];
