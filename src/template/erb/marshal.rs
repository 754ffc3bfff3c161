//! Writes Ruby's Marshal format, version 4.8. Ruby reads it with no library, and unlike JSON it has symbols and bytes.

use crate::yaml::Value;

pub struct Marshal(Vec<u8>);

impl Marshal {
    pub fn new() -> Self {
        Self(vec![4, 8])
    }

    pub fn of(value: &Value) -> Vec<u8> {
        let mut marshal = Self::new();
        marshal.value(value);
        marshal.0
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }

    /// Starts an array. Its `length` items must follow.
    pub fn array(&mut self, length: usize) -> &mut Self {
        self.0.push(b'[');
        self.count(length)
    }

    /// A string with no encoding.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.push(b'"');
        self.counted(bytes)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.in_utf8(b'"', text)
    }

    pub fn number(&mut self, number: usize) -> &mut Self {
        self.value(&number.into())
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.0.push(b'0'),
            Value::Bool(value) => self.0.push(if *value { b'T' } else { b'F' }),
            Value::Int(number @ 0..0x4000_0000) => {
                self.0.push(b'i');
                self.count(*number as usize);
            }
            // Ruby shrinks a big number that turns out to be small.
            Value::Int(number) => {
                self.0.extend([b'l', if *number < 0 { b'-' } else { b'+' }]);
                self.count(size_of::<u128>() / 2).0.extend(number.unsigned_abs().to_le_bytes());
            }
            Value::Float(number) => {
                self.0.push(b'f');
                self.counted(format!("{number:e}").as_bytes());
            }
            Value::Text(text) => drop(self.text(text)),
            Value::Symbol(name) => drop(self.in_utf8(b':', name)),
            Value::List(items) => drop(items.iter().fold(self.array(items.len()), Self::value)),
            Value::Map(entries) => {
                self.0.push(b'{');
                entries.iter().fold(self.count(entries.len()), |marshal, (key, item)| marshal.text(key).value(item));
            }
        }
        self
    }

    /// A string or symbol with one instance variable, `E` = true, which means UTF-8.
    fn in_utf8(&mut self, kind: u8, text: &str) -> &mut Self {
        self.0.extend([b'I', kind]);
        self.counted(text.as_bytes()).0.extend(b"\x06:\x06ET");
        self
    }

    fn counted(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).0.extend(bytes);
        self
    }

    fn count(&mut self, count: usize) -> &mut Self {
        match count {
            0 => self.0.push(0),
            1..123 => self.0.push(count as u8 + 5),
            _ => self.0.extend([4].into_iter().chain((count as u32).to_le_bytes())),
        }
        self
    }
}
