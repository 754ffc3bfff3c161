//! Finds the name that a misspelt one was meant to be.

/// Each suggestion is a search of every name, and nobody reads the hundredth.
pub const MOST_SUGGESTIONS: usize = 100;

/// The candidate closest to `name`, unless even that one is more than a slip away.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let wanted = normalised(name);
    let most_edits = (wanted.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref() != name && candidate.as_ref().len().abs_diff(name.len()) <= 8)
        .map(|candidate| (strsim::osa_distance(&wanted, &normalised(candidate.as_ref())), candidate))
        .filter(|(edits, _)| *edits <= most_edits)
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, candidate)| candidate)
}

/// Case and the choice of `-` or `_` are the commonest slips, so they cost nothing.
fn normalised(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn finds_slips_and_ignores_strangers() {
        let names = ["tls.enabled", "instance_groups", "port"];
        assert_eq!(nearest("tls.enabeld", names), Some("tls.enabled"));
        assert_eq!(nearest("Instance-Groups", names), Some("instance_groups"));
        assert_eq!(nearest("hostname", names), None);
    }
}
