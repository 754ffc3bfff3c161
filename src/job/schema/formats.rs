//! The `certificate` type and the formats, where a director's verdict is not the standard's.

use base64::Engine;
use serde_json::json;

/// Whether OpenSSL reads one or more certificates from it. It wants each marker on a line of its own, so one that
/// YAML has folded or indented is none.
pub(super) fn is_certificate(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').split('\n').map(str::trim_ascii_end);
    let mut has_certificate = false;
    while let Some(line) = lines.next() {
        let Some(label) = line.strip_prefix("-----BEGIN ").and_then(|rest| rest.strip_suffix("-----")) else {
            continue;
        };
        let Some(content) = block(label, &mut lines) else { return false };
        if matches!(label, "CERTIFICATE" | "X509 CERTIFICATE") {
            if x509_parser::parse_x509_certificate(&content).is_err() {
                return false;
            }
            has_certificate = true;
        }
    }
    has_certificate
}

/// Reads up to the end of a PEM block, and gives its bytes.
fn block<'a>(label: &str, lines: &mut impl Iterator<Item = &'a str>) -> Option<Vec<u8>> {
    let (mut encoded, mut is_past_headers) = (String::new(), false);
    loop {
        match lines.next()? {
            line if line == format!("-----END {label}-----") => break,
            // A blank line ends the headers, such as those of an encrypted key. A certificate may have none.
            "" if is_past_headers || (label.ends_with("CERTIFICATE") && !encoded.is_empty()) => return None,
            "" => (encoded, is_past_headers) = (String::new(), true),
            line => encoded.extend(line.split_ascii_whitespace()),
        }
    }
    base64::engine::general_purpose::STANDARD.decode(encoded).ok().filter(|content| !content.is_empty())
}

pub(super) struct Format {
    pub name: String,
    standard: jsonschema::Validator,
}

impl Format {
    pub fn new(name: &str) -> Result<Self, String> {
        // The library leaves these two unchecked, so `accepts` puts them to their ASCII forms.
        let schema = json!({"format": name.strip_prefix("idn-").unwrap_or(name)});
        let standard = jsonschema::draft202012::options().should_validate_formats(true).build(&schema);
        Ok(Self { name: name.to_owned(), standard: standard.map_err(|error| error.to_string())? })
    }

    pub fn accepts(&self, text: &str) -> bool {
        let in_ascii = || text.replace(|c: char| c.is_alphanumeric() && !c.is_ascii(), "a");
        match &*self.name {
            "hostname" => self.accepts_host(text),
            "idn-hostname" => self.accepts_host(&in_ascii()),
            "email" => self.accepts_email(text),
            "idn-email" => self.accepts_email(&in_ascii()),
            "date-time" => self.is_standard(&text.replacen(' ', "T", 1)),
            "uri" | "uri-reference" => text.is_ascii() && self.accepts_uri(text),
            "iri" | "iri-reference" => self.accepts_uri(text),
            _ => self.is_standard(text),
        }
    }

    fn is_standard(&self, text: &str) -> bool {
        self.standard.is_valid(&text.into())
    }

    /// A director checks label by label, so a name may be of any length, and end in dots.
    fn accepts_host(&self, name: &str) -> bool {
        let is_reserved = |label: &str| label.get(2..4) == Some("--") && !label[..2].eq_ignore_ascii_case("xn");
        name.trim_end_matches('.').split('.').all(|label| self.is_standard(label) && !is_reserved(label))
    }

    /// The library would take `Name <user@host>` too.
    fn accepts_email(&self, address: &str) -> bool {
        !address.ends_with('>') && self.is_standard(address.trim_end_matches('.'))
    }

    /// Ruby lets a query hold anything but white space.
    fn accepts_uri(&self, uri: &str) -> bool {
        let (before_fragment, fragment) = uri.split_at(uri.find('#').unwrap_or(uri.len()));
        let (start, query) = before_fragment.split_once('?').unwrap_or((before_fragment, ""));
        !query.contains(char::is_whitespace) && self.is_standard(&format!("{start}{fragment}"))
    }
}
