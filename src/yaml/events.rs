//! A safe iterator over libyaml's events. This is the program's only `unsafe` code.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as ffi;

use super::{Error, Problem, Style};
use crate::base::source::Span;

pub(super) struct Event {
    pub(super) span: Span,
    pub(super) anchor: Option<String>,
    pub(super) tag: Option<String>,
    pub(super) kind: EventKind,
}

pub(super) enum EventKind {
    /// The start of the stream or of a document.
    Start,
    /// The end of a document or of the stream.
    End,
    Alias(String),
    Scalar(String, Style),
    ListStart {
        flow: bool,
    },
    MapStart {
        flow: bool,
    },
    CollectionEnd,
}

pub(super) struct Parser<'input> {
    /// On the heap and never reborrowed as a whole, because libyaml keeps a pointer to it.
    raw: *mut ffi::yaml_parser_t,
    input: PhantomData<&'input [u8]>,
}

impl<'input> Parser<'input> {
    pub(super) fn new(input: &'input [u8]) -> Self {
        let memory = Box::new(MaybeUninit::<ffi::yaml_parser_t>::uninit());
        let raw = Box::into_raw(memory).cast::<ffi::yaml_parser_t>();
        // SAFETY: `raw` is valid for writes, and `input` outlives the parser. Initialising
        // fails only by aborting, when memory runs out.
        unsafe {
            let _ = ffi::yaml_parser_initialize(raw);
            // Puppet forces UTF-8 too, and it keeps marks in bytes after a byte-order mark.
            ffi::yaml_parser_set_encoding(raw, ffi::YAML_UTF8_ENCODING);
            ffi::yaml_parser_set_input_string(raw, input.as_ptr(), input.len() as u64);
        }
        Self {
            raw,
            input: PhantomData,
        }
    }

    pub(super) fn next(&mut self) -> Result<Event, Error> {
        let mut event = MaybeUninit::<ffi::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is copied
        // before it is freed.
        unsafe {
            if ffi::yaml_parser_parse(self.raw, event.as_mut_ptr()).fail {
                return Err(self.error());
            }
            let owned = copy_event(event.assume_init_ref());
            ffi::yaml_event_delete(event.as_mut_ptr());
            Ok(owned)
        }
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        unsafe {
            let parser = &*self.raw;
            let problem = copy_text(parser.problem.cast()).unwrap_or_default();
            if parser.error == ffi::YAML_READER_ERROR {
                return Error::new(parser.problem_offset as usize, Problem::Bytes(problem));
            }
            let message = match copy_text(parser.context.cast()) {
                Some(context) => format!("{problem} {context}"),
                None => problem,
            };
            // What the scanner could not finish is found far from where it was written.
            let unfinished = message.contains("end of stream") || message.contains("simple key");
            let mark = if unfinished {
                parser.context_mark
            } else {
                parser.problem_mark
            };
            Error::new(mark.index as usize, Problem::Syntax(message))
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box of this layout, was initialised, and is freed once.
        unsafe {
            ffi::yaml_parser_delete(self.raw);
            drop(Box::from_raw(
                self.raw.cast::<MaybeUninit<ffi::yaml_parser_t>>(),
            ));
        }
    }
}

/// # Safety
/// `event` was filled by a successful `yaml_parser_parse`.
unsafe fn copy_event(event: &ffi::yaml_event_t) -> Event {
    let none = std::ptr::null_mut();
    // SAFETY: the event's type selects the member of the union, whose pointers are null or live.
    unsafe {
        let (anchor, tag, kind) = match event.type_ {
            ffi::YAML_STREAM_START_EVENT | ffi::YAML_DOCUMENT_START_EVENT => {
                (none, none, EventKind::Start)
            }
            ffi::YAML_ALIAS_EVENT => {
                let name = copy_text(event.data.alias.anchor).unwrap_or_default();
                (none, none, EventKind::Alias(name))
            }
            ffi::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let text = match str::from_utf8(bytes) {
                    Ok(text) => text.to_owned(),
                    Err(_) => String::from_utf8_lossy(bytes).into_owned(),
                };
                let kind = EventKind::Scalar(text, style(scalar.style));
                (scalar.anchor, scalar.tag, kind)
            }
            ffi::YAML_SEQUENCE_START_EVENT => {
                let list = event.data.sequence_start;
                let flow = list.style == ffi::YAML_FLOW_SEQUENCE_STYLE;
                (list.anchor, list.tag, EventKind::ListStart { flow })
            }
            ffi::YAML_MAPPING_START_EVENT => {
                let map = event.data.mapping_start;
                let flow = map.style == ffi::YAML_FLOW_MAPPING_STYLE;
                (map.anchor, map.tag, EventKind::MapStart { flow })
            }
            ffi::YAML_SEQUENCE_END_EVENT | ffi::YAML_MAPPING_END_EVENT => {
                (none, none, EventKind::CollectionEnd)
            }
            _ => (none, none, EventKind::End),
        };
        Event {
            span: Span::new(
                event.start_mark.index as usize,
                event.end_mark.index as usize,
            ),
            anchor: copy_text(anchor),
            tag: copy_text(tag),
            kind,
        }
    }
}

/// # Safety
/// `text` is null or a live C string.
unsafe fn copy_text(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text.cast::<c_char>()) })
        .map(|text| text.to_string_lossy().into_owned())
}

fn style(style: ffi::yaml_scalar_style_t) -> Style {
    match style {
        ffi::YAML_SINGLE_QUOTED_SCALAR_STYLE => Style::SingleQuoted,
        ffi::YAML_DOUBLE_QUOTED_SCALAR_STYLE => Style::DoubleQuoted,
        ffi::YAML_LITERAL_SCALAR_STYLE => Style::Literal,
        ffi::YAML_FOLDED_SCALAR_STYLE => Style::Folded,
        _ => Style::Plain,
    }
}
