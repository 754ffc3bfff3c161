//! The limits on templates.
