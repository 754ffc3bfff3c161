//! The limits on releases.
