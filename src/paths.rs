//! Paths as text, with no look at the disk.

use std::path::{Component, Path, PathBuf};

/// Whether `path` names something below the folder that it is joined to.
pub fn stays_inside(path: impl AsRef<Path>) -> bool {
    let mut depth = 0usize;
    for component in path.as_ref().components() {
        match component {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            _ => return false,
        }
    }
    depth > 0
}

/// What follows the last slash.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// `path` as a relative one, with `.` and `..` resolved in its text as bosh resolves them.
pub fn cleaned(path: &str) -> String {
    let mut cleaned = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => cleaned.push(name),
            Component::ParentDir => drop(cleaned.pop()),
            _ => {}
        }
    }
    cleaned.to_string_lossy().into_owned()
}

/// `path` without its `.` parts, unless it is absolute or has a `..`.
pub fn descending(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

/// A folder as messages show it, so that what is joined to `.` reads `jobs/web` and not `./jobs/web`.
pub fn shown(folder: &Path) -> &Path {
    folder.strip_prefix(".").unwrap_or(folder)
}
