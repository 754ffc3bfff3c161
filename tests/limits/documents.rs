//! The limits on any YAML document.
