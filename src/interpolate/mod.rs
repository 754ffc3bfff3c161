//! What `bosh interpolate` does to a document: ops files, then `((variables))`, then writing it out.

mod certificate;
mod credhub;
pub mod emit;
mod filled;
mod generate;
mod keys;
mod ops;
mod report;
mod stand_ins;
mod store;
mod substitute;
mod substituter;
pub mod unknown;
mod variables;

pub use filled::FilledTexts;
pub use keys::STAND_IN_PKCS8;
pub use ops::Operations;
pub use report::UsedVariable;
pub use stand_ins::StandIns;
pub use substitute::Declared;
pub use variables::Variables;
