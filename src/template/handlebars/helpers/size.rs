//! Keeps what helpers build within limits. Values share their parts, so a few calls can make one of any size.

use crate::template::failure::{MAX_OUTPUT_BYTES, too_much_output};
use crate::yaml::{self, Value};

/// How large a list or a map may be, in values. Every 64 bytes of text count as one more.
pub const MAX_VALUES: usize = 1_000_000;

/// Room to wrap the deepest value that YAML can give.
const MAX_DEPTH: usize = 2 * yaml::MAX_DEPTH;

/// Refuses a string too large to write.
pub fn text_fits(bytes: usize) -> Result<(), String> {
    if bytes > MAX_OUTPUT_BYTES { Err(too_much_output().message) } else { Ok(()) }
}

pub fn too_large() -> String {
    format!("this builds a value over the limit of {MAX_VALUES} parts or {MAX_DEPTH} levels")
}

/// Whether `values` are within `room` between them. It looks at no more of them than that.
pub fn are_within(values: &[Value], room: usize) -> bool {
    values.iter().try_fold(room, |room, value| room_after(value, room, 0)).is_some()
}

fn room_after(value: &Value, room: usize, depth: usize) -> Option<usize> {
    let room = room.checked_sub(1 + value.as_str().map_or(0, str::len) / 64).filter(|_| depth < MAX_DEPTH)?;
    match value {
        Value::List(items) => items.iter().try_fold(room, |room, item| room_after(item, room, depth + 1)),
        Value::Map(entries) => entries
            .iter()
            .try_fold(room, |room, (key, item)| room_after(item, room.checked_sub(key.len() / 64)?, depth + 1)),
        _ => Some(room),
    }
}

/// The work of reading or building a value, not counting the values that it shares: a step for each item, and for every
/// 16 bytes of text.
pub fn steps(value: &Value) -> usize {
    let of_text = |value: &Value| value.as_str().map_or(0, str::len) / 16;
    match value {
        Value::List(items) => items.iter().map(|item| 1 + of_text(item)).sum(),
        Value::Map(entries) => 2 * entries.len(),
        text => of_text(text),
    }
}
