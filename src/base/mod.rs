//! Ground work that every other module uses: text with spans, wiping containers, limits, errors.

pub(crate) mod console;
pub(crate) mod diagnostic;
pub(crate) mod key_path;
pub(crate) mod lenient_base64;
pub(crate) mod limits;
pub(crate) mod markdown;
pub(crate) mod nearest;
pub(crate) mod page;
pub(crate) mod printable;
pub(crate) mod ruby_regex;
pub(crate) mod secret;
pub(crate) mod source;
pub(crate) mod value;
