//! Finding a job's mistakes before any VM is touched: lint, checks of rendered output, job tests and reference docs.

mod allowance;
pub mod docs;
pub mod explain;
pub mod lint;
pub mod output;
pub mod test;

pub use allowance::Allowance;
