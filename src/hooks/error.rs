//! How a step fails.

/// Every failure ends as one line in the log, so an error is that line.
pub type Result<T> = std::result::Result<T, String>;
