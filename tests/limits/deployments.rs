//! The limits on deployments.
