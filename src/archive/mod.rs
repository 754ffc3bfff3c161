//! Reproducible tar and parallel gzip.
