//! Which ways a rendering went through a template.

use crate::fault::Position;

/// One way through a condition or a loop, or in ERB also a line of code. A template always lists its own in one order.
#[derive(Clone)]
pub struct Branch {
    pub at: Position,
    /// A rendering that fails writes nothing, so it takes only the branches that lead to its failure.
    pub is_taken: bool,
}
