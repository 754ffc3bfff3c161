//! Release folders and tarballs.
