//! Helpers that work on the bytes of a string.

use aws_lc_rs::hmac;

use super::Takes::Text;
use super::{Helper, text_of};

pub const HELPERS: &[Helper] =
    &[Helper::new("hmac", &[Text, Text], |a| Ok(hmac(text_of(&a[0]), text_of(&a[1])).into()))];

fn hmac(text: &str, key: &str) -> String {
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes()))
}
