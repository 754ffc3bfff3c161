//! Finding a job's mistakes before any VM is touched: lint, checks of rendered output and of certificates, job
//! tests and reference docs.

pub mod agreement;
mod allowance;
pub mod certificates;
pub mod docs;
pub mod explain;
pub mod lint;
pub mod output;
pub mod test;

pub use allowance::Allowance;

/// Every made-up string holds this, so that a fault which one of them caused can be told from a template's own.
pub const STAND_IN: &str = "stand-in";
