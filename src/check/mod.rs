//! Lint rules, job tests and reference docs.
