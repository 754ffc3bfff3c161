//! The types that a spec can name in one word. Patterns must mean the same to Ruby and to Rust.

use serde_json::{Value as Json, json};

/// Each name, and what a value of that type must be.
pub const SHORT_NAMES: [(&str, &str); 18] = [
    ("string", "a string"),
    ("boolean", "true or false"),
    ("integer", "an integer"),
    ("number", "a number"),
    ("list", "a list"),
    ("map", "a map"),
    ("port", "a port from 0 to 65535"),
    ("duration", "a Go duration with a unit, such as 30s or 1h15m"),
    ("quantity", "a Kubernetes quantity, such as 250m, 256Mi or 1G"),
    ("ip", "an IP address"),
    ("cidr", "a network such as 10.0.0.0/24"),
    ("hostname", "a host name"),
    ("url", "a URL such as https://example.com/path"),
    ("pem", "PEM text, from -----BEGIN to -----END"),
    ("certificate", "a PEM certificate"),
    ("private-key", "a PEM private key"),
    ("certificate-with-key", "a map with a 'certificate' and its 'private_key'"),
    ("flags", "a map of flags, named without their leading dashes"),
];

/// How json_schemer, the director's validator, is told what to say.
pub(super) const MESSAGE_KEY: &str = "x-error";
pub(super) const MESSAGE_START: &str = "value at %{formattedInstanceLocation} must be ";

const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
const DECIMAL: &str = r"([0-9]+(\.[0-9]*)?|\.[0-9]+)";

fn matching(pattern: &str) -> Json {
    json!({"type": "string", "pattern": format!(r"\A({pattern})\z")})
}

fn ipv4() -> String {
    format!(r"({OCTET}\.){{3}}{OCTET}")
}

/// Eight groups, or fewer around one `::`. The last two may be written as an IPv4 address.
fn ipv6() -> String {
    let group = "[0-9A-Fa-f]{1,4}";
    let ending = format!("({group}:{group}|{})", ipv4());
    let before =
        |most: usize| if most == 0 { String::new() } else { format!("(({group}:){{0,{}}}{group})?", most - 1) };
    let shortened: Vec<_> =
        (0..=5).map(|most| format!("{}::({group}:){{{}}}{ending}", before(most), 5 - most)).collect();
    format!("(({group}:){{6}}{ending}|{}|{}::{group}|{}::)", shortened.join("|"), before(6), before(7))
}

fn pem(label: &str) -> Json {
    json!({"type": "string", "pattern": format!(r"(\A|\n)-----BEGIN {label}-----\r?\n[^\x00]+\n-----END {label}-----")})
}

pub(super) fn expand(name: &str) -> Option<Json> {
    let (_, meaning) = SHORT_NAMES.into_iter().find(|(known, _)| *known == name)?;
    let mut schema = match name {
        "list" => json!({"type": "array"}),
        "map" => json!({"type": "object"}),
        "port" => json!({"type": "integer", "minimum": 0, "maximum": 65535}),
        // The only number that is a duration is 0.
        "duration" => json!({
            "type": ["string", "integer"],
            "pattern": format!(r"\A[-+]?(0|({DECIMAL}(ns|us|µs|μs|ms|s|m|h))+)\z"),
            "minimum": 0,
            "maximum": 0,
        }),
        "quantity" => json!({
            "type": ["string", "number"],
            "pattern": format!(r"\A[-+]?{DECIMAL}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?\z"),
        }),
        "ip" => json!({"type": "string", "anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}),
        "cidr" => json!({"anyOf": [
            matching(&format!("{}/(3[0-2]|[12]?[0-9])", ipv4())),
            matching(&format!("{}/(12[0-8]|1[01][0-9]|[1-9]?[0-9])", ipv6())),
        ]}),
        "hostname" => {
            matching(r"([A-Za-z0-9_]([A-Za-z0-9_-]*[A-Za-z0-9])?\.)*[A-Za-z0-9]([A-Za-z0-9_-]*[A-Za-z0-9])?\.?")
        }
        "url" => matching(r"[A-Za-z][A-Za-z0-9+.-]*://[^\x00-\x20]+"),
        "pem" => pem("[A-Z0-9 ]+"),
        "private-key" => pem("[A-Z0-9 ]*PRIVATE KEY"),
        "certificate" => json!({"type": "certificate", "minLength": 1}),
        "certificate-with-key" => json!({
            "type": "object",
            "required": ["certificate", "private_key"],
            "properties": {"certificate": expand("certificate"), "private_key": expand("private-key"), "ca": {"type": ["certificate", "null"]}},
        }),
        "flags" => json!({"type": "object", "propertyNames": {"pattern": r"\A[A-Za-z0-9][A-Za-z0-9._-]*\z"}}),
        _ => json!({"type": name}),
    };
    schema[MESSAGE_KEY] = format!("{MESSAGE_START}{meaning}").into();
    Some(schema)
}
