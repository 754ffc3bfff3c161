//! Finds paths below `/var/vcap` in text.

use memchr::memmem;

use crate::paths::cleaned;

const ROOT: &str = "/var/vcap/";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Package(String),
    /// A job's folder, and a path within it, which is empty for the folder itself.
    Job(String, String),
    /// The persistent disk.
    Store,
}

impl Place {
    pub fn is_bpm(&self) -> bool {
        matches!(self, Self::Job(name, _) | Self::Package(name) if name == "bpm")
    }
}

/// Each place in `text`, with its offset. Of a path that has a variable or a pattern, only the folders before it count.
pub(super) fn places(text: &str) -> impl Iterator<Item = (usize, Place)> {
    let is_in_name = |c: char| c.is_alphanumeric() || "._+-".contains(c);
    let mut end_of_last = 0;
    memmem::find_iter(text.as_bytes(), ROOT).filter_map(move |offset| {
        // As in `$chroot/var/vcap`, which is not `-I/var/vcap`.
        let prefix = text.get(end_of_last..offset)?.rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
        let is_below_other = !prefix.is_empty() && !prefix.starts_with('-') || text[..offset].ends_with(['}', ')']);
        let rest = &text[offset + ROOT.len()..];
        let (path, after) = rest.split_at(rest.find(|c| c != '/' && !is_in_name(c)).unwrap_or(rest.len()));
        end_of_last = text.len() - after.len();
        let goes_on = after.trim_start_matches(['"', '\'']).starts_with(['$', '*', '?', '%', '`'])
            || after.starts_with(['[', '{', '<', '@', '~']);
        let known = if goes_on { path.rsplit_once('/')?.0 } else { path.trim_end_matches('.') };
        if is_below_other || known.split('/').any(|part| part == "..") {
            return None;
        }
        Some((offset, place_of(&cleaned(known))?))
    })
}

fn place_of(path: &str) -> Option<Place> {
    match path.splitn(3, '/').collect::<Vec<_>>()[..] {
        ["store", ..] => Some(Place::Store),
        ["packages", name, ..] => Some(Place::Package(name.to_owned())),
        // The agent links every package of the instance into each job's folder.
        ["jobs", _, inner] if inner.split('/').next() == Some("packages") => place_of(inner),
        ["jobs", job, inner] => Some(Place::Job(job.to_owned(), inner.to_owned())),
        ["jobs", job] => Some(Place::Job(job.to_owned(), String::new())),
        _ => None,
    }
}

/// The place that `word` is in, if it is a path from its start.
pub(super) fn place_at_start(word: &str) -> Option<Place> {
    places(word).next().filter(|(offset, _)| *offset == 0).map(|(_, place)| place)
}
