//! libyaml's parser events, behind a safe interface.
//!
//! Psych wraps libyaml and Go's yaml.v2 is a port of it, so this accepts what BOSH accepts. A parser that keeps to
//! YAML 1.2 does not: it refuses a closing `]` at the margin and quoted text that is not indented, both common.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::Arc;

pub(super) enum Event {
    /// The start of the stream, or either end of a document.
    Boundary,
    StreamEnd,
    Alias(String),
    Scalar {
        text: Arc<str>,
        is_plain: bool,
        tag: Option<String>,
    },
    ListStart,
    MapStart,
    /// Of a list or a map.
    End,
}

/// Lines and columns count from 1.
pub(super) struct Marked {
    pub event: Event,
    pub anchor: Option<String>,
    pub line: usize,
    pub column: usize,
    /// In characters, or 0 if it goes on to another line.
    pub width: usize,
}

/// libyaml's words never quote the input.
pub(super) struct SyntaxError {
    pub problem: String,
    /// The bytes are not text, or hold a character that YAML forbids.
    pub is_about_encoding: bool,
    pub line: usize,
    pub column: usize,
    /// What was being read, and the line on which that began.
    pub context: Option<(String, usize)>,
}

pub(super) struct Events<'text> {
    /// libyaml keeps a pointer to its own parser, so it must never move.
    parser: *mut unsafe_libyaml::yaml_parser_t,
    source: &'text [u8],
}

/// # Safety
/// `text` is null, or a C string.
unsafe fn owned(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

impl<'text> Events<'text> {
    /// libyaml reads UTF-8, or UTF-16 that starts with a byte order mark.
    pub fn new(source: &'text [u8]) -> Self {
        let parser = Box::into_raw(Box::<unsafe_libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: the first call fills in the allocation, and `source` outlives the parser. This port of libyaml aborts
        // rather than report a failure to allocate, so initialising cannot fail.
        unsafe {
            let _ = unsafe_libyaml::yaml_parser_initialize(parser);
            unsafe_libyaml::yaml_parser_set_input_string(parser, source.as_ptr(), source.len() as u64);
        }
        Self { parser, source }
    }

    pub fn next(&mut self) -> Result<Marked, SyntaxError> {
        let mut raw = MaybeUninit::<unsafe_libyaml::yaml_event_t>::uninit();
        // SAFETY: a successful call fills in `raw`, whose type says which member of its union is set. All that it
        // points to is copied before it is deleted.
        unsafe {
            if unsafe_libyaml::yaml_parser_parse(self.parser, raw.as_mut_ptr()).fail {
                return Err(self.error());
            }
            let raw = raw.assume_init_mut();
            let (event, anchor) = match raw.type_ {
                unsafe_libyaml::YAML_SCALAR_EVENT => {
                    let scalar = raw.data.scalar;
                    let text =
                        String::from_utf8_lossy(std::slice::from_raw_parts(scalar.value, scalar.length as usize))
                            .into();
                    let is_plain = scalar.style == unsafe_libyaml::YAML_PLAIN_SCALAR_STYLE;
                    (Event::Scalar { text, is_plain, tag: owned(scalar.tag.cast()) }, owned(scalar.anchor.cast()))
                }
                unsafe_libyaml::YAML_SEQUENCE_START_EVENT => {
                    (Event::ListStart, owned(raw.data.sequence_start.anchor.cast()))
                }
                unsafe_libyaml::YAML_MAPPING_START_EVENT => {
                    (Event::MapStart, owned(raw.data.mapping_start.anchor.cast()))
                }
                unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => (Event::End, None),
                unsafe_libyaml::YAML_ALIAS_EVENT => {
                    (Event::Alias(owned(raw.data.alias.anchor.cast()).unwrap_or_default()), None)
                }
                unsafe_libyaml::YAML_STREAM_END_EVENT | unsafe_libyaml::YAML_NO_EVENT => (Event::StreamEnd, None),
                _ => (Event::Boundary, None),
            };
            let (line, column) = (raw.start_mark.line as usize + 1, raw.start_mark.column as usize + 1);
            let is_on_one_line = raw.end_mark.line == raw.start_mark.line;
            let width = if is_on_one_line { (raw.end_mark.column - raw.start_mark.column) as usize } else { 0 };
            unsafe_libyaml::yaml_event_delete(raw);
            Ok(Marked { event, anchor, line, column, width })
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.parser;
            (parser, owned(parser.problem.cast()).unwrap_or_default(), owned(parser.context.cast()))
        };
        // A forbidden character is found ahead of the parsing, and has only an offset.
        let is_about_encoding = parser.error == unsafe_libyaml::YAML_READER_ERROR;
        let (line, column) = if is_about_encoding {
            let before = self.source.iter().take(parser.problem_offset as usize);
            (before.filter(|byte| **byte == b'\n').count() + 1, 0)
        } else {
            (parser.problem_mark.line as usize + 1, parser.problem_mark.column as usize + 1)
        };
        SyntaxError {
            problem,
            is_about_encoding,
            line,
            column,
            context: context.map(|what| (what, parser.context_mark.line as usize + 1)),
        }
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and initialised the parser, and nothing else refers to it.
        unsafe {
            unsafe_libyaml::yaml_parser_delete(self.parser);
            drop(Box::from_raw(self.parser));
        }
    }
}
