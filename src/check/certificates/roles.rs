//! Tells from their names which values of a map belong together, as `server_cert` and `server_key` do.

/// The words that say what a value is, and not what it is for.
const KIND_WORDS: [&str; 10] =
    ["cert", "certs", "certificate", "certificates", "chain", "crt", "key", "pem", "private", "public"];

/// What is left of a name without those words: `server` for `serverPrivateKey`, and `ca` for `ca_cert`.
pub(super) fn purpose(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for c in name.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.extend(c.to_lowercase());
        }
        previous = c;
    }
    words.retain(|word| !word.is_empty() && !KIND_WORDS.contains(&&**word));
    words
}
