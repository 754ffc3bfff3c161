//! What a command of a script does with a path among its words.

use crate::paths::file_name;

pub(super) enum Usage {
    Runs,
    Reads,
    Makes,
    /// It looks whether the path is there, or does not mind if it is not.
    Tries,
    /// The path is only text to it.
    Quotes,
}

/// `words` are a program and its arguments. A script that `prepares` the job writes more than it reads.
pub(super) fn usage(words: &[&str], place: usize, prepares: bool) -> Usage {
    let Some(before) = place.checked_sub(1).map(|earlier| words[earlier]) else { return Usage::Runs };
    let is_last = words.get(place + 1).is_none_or(|next| *next == ">" || words.get(place + 2) == Some(&">"));
    // A word may be a script of its own, as for awk.
    let is_output = matches!(before, ">" | "-o" | "-out" | "--out" | "--output") || words[place].contains('>');
    match file_name(words[0]) {
        _ if is_output || (prepares && before == "-f" && words[0].contains("/packages/")) => Usage::Makes,
        "[" | "[[" | "test" | "rm" | "ls" | "find" | "for" | "mountpoint" => Usage::Tries,
        "cp" | "install" | "ln" | "mount" | "mv" | "rsync" if is_last => Usage::Makes,
        "keytool" | "mkdir" | "mkfifo" | "mktemp" | "openssl" | "ssh-keygen" | "tar" | "tee" | "touch" | "unzip" => {
            Usage::Makes
        }
        "declare" | "echo" | "export" | "local" | "printf" | "readonly" => Usage::Quotes,
        _ => Usage::Reads,
    }
}
