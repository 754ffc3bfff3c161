//! The `job` commands and `release lint`.

use crate::Case;

pub const CASES: &[Case] = &[];
