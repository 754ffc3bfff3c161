//! Helpers that work on the bytes of a string.

use aws_lc_rs::hmac;
use base64::Engine;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Takes::Text;
use super::{Helper, Outcome, text_of};

pub const HELPERS: &[Helper] = &[
    Helper::new("hmac", &[Text, Text], |a| Ok(hmac(text_of(&a[0]), text_of(&a[1])).into())),
    Helper::new("base64_decode", &[Text], |a| base64_decode(text_of(&a[0]))),
    Helper::new("url_escape", &[Text], |a| Ok(utf8_percent_encode(text_of(&a[0]), RESERVED).to_string().into())),
];

/// All that may mean something in some part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

fn hmac(text: &str, key: &str) -> String {
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes()))
}

fn base64_decode(text: &str) -> Outcome {
    let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace([' ', '\t', '\r', '\n'], ""));
    let bytes = bytes.map_err(|_| "'base64_decode' needs standard base64, with its padding")?;
    Ok(String::from_utf8(bytes).map_err(|_| "'base64_decode' gives bytes that are not UTF-8 text")?.into())
}
