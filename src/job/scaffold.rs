//! Writes a new job.
