//! A director's patterns are Ruby's. This writes one in the dialect of Rust's libraries, with the same meaning.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use fancy_regex::{Regex, RegexBuilder};

/// In Ruby these are ASCII only, and in Rust they take in all of Unicode.
const SHORTHANDS: [(char, &str); 4] =
    [('w', "0-9A-Za-z_"), ('d', "0-9"), ('s', r"\x20\t\n\x0B\x0C\r"), ('h', "0-9A-Fa-f")];

/// With these it is the other way round.
const POSIX_CLASSES: [(&str, &str); 12] = [
    ("alpha", r"\p{Alphabetic}"),
    ("alnum", r"\p{Alphabetic}\p{Nd}"),
    ("digit", r"\p{Nd}"),
    ("lower", r"\p{Lowercase}"),
    ("upper", r"\p{Uppercase}"),
    ("space", r"\p{White_Space}"),
    ("blank", r"\p{Zs}\t"),
    ("cntrl", r"\p{Cc}"),
    ("punct", r"\p{P}$+<=>\^`|~"),
    ("word", r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"),
    ("graph", r"[^\p{White_Space}\p{Cc}\p{Cn}]"),
    ("print", r"[^\p{Cc}\p{Cn}]"),
];

pub(super) fn translated(pattern: &str) -> String {
    let (mut out, mut class_depth, mut rest) = (String::new(), 0usize, pattern);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => {
                let Some(escaped) = rest.chars().next() else { return out + "\\" };
                rest = &rest[escaped.len_utf8()..];
                out += &escape(escaped, class_depth > 0);
            }
            '[' if class_depth > 0
                && let Some((class, after)) = posix_class(rest) =>
            {
                out += &class;
                rest = after;
            }
            '[' | ']' => {
                class_depth = if c == '[' { class_depth + 1 } else { class_depth.saturating_sub(1) };
                out.push(c);
            }
            _ if class_depth > 0 => out.push(c),
            // They match at every line, but no line starts after a break that ends the text.
            '^' => out += r"(?:\A|(?m:^)(?!\z))",
            '$' => out += "(?m:$)",
            '(' if let Some(options) = rest.strip_prefix('?') => {
                let length = options.find(|c| !"imx-".contains(c)).unwrap_or(options.len());
                // Ruby's flag `m` is what others call `s`.
                out += &format!("(?{}", options[..length].replace('m', "s"));
                rest = &options[length..];
            }
            _ => out.push(c),
        }
    }
    out
}

fn escape(escaped: char, is_in_class: bool) -> String {
    match SHORTHANDS.into_iter().find(|(letter, _)| *letter == escaped.to_ascii_lowercase()) {
        Some((_, members)) if escaped.is_ascii_uppercase() => format!("[^{members}]"),
        Some((_, members)) => format!("[{members}]"),
        None if escaped == 'Z' && !is_in_class => r"(?=\n?\z)".to_owned(),
        // In Rust these two would be the edges of a word.
        None if escaped == '<' || escaped == '>' => escaped.to_string(),
        None => format!("\\{escaped}"),
    }
}

/// The class that `:alpha:]` or `:^alpha:]` names, and the text after it.
fn posix_class(text: &str) -> Option<(String, &str)> {
    let named = text.strip_prefix(':')?;
    let (negation, named) = named.strip_prefix('^').map_or(("", named), |named| ("^", named));
    POSIX_CLASSES.into_iter().find_map(|(name, members)| {
        Some((format!("[{negation}{members}]"), named.strip_prefix(name)?.strip_prefix(":]")?))
    })
}

type Compiled = Arc<OnceLock<Result<Regex, String>>>;

/// Compiling a pattern costs more than the rest of a run, so it waits for a string to test, and is shared by every
/// property that has the same one.
pub(super) struct Pattern {
    pub written: String,
    compiled: Compiled,
}

impl Pattern {
    pub fn new(written: &str) -> Result<Self, String> {
        static SHARED: LazyLock<Mutex<HashMap<String, Compiled>>> = LazyLock::new(Mutex::default);
        fancy_regex::Expr::parse_tree(written).map_err(|error| format!("bad pattern: {error}"))?;
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Self { written: written.to_owned(), compiled: shared.entry(written.to_owned()).or_default().clone() })
    }

    pub fn matches(&self, text: &str) -> Result<bool, String> {
        let compile = || RegexBuilder::new(&translated(&self.written)).oniguruma_mode(true).build();
        let regex = self.compiled.get_or_init(|| compile().map_err(|error| error.to_string())).as_ref()?;
        regex.is_match(text).map_err(|error| error.to_string())
    }
}
