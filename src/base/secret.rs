//! Containers that wipe themselves when dropped and never print their content.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use zeroize::Zeroize;

/// A secret's bytes, or any buffer that holds some.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Plaintext(Vec<u8>);

impl Plaintext {
    pub(crate) fn expose(&self) -> &[u8] {
        &self.0
    }

    /// Appends without leaving a copy in the memory that growing frees.
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let needed = self.0.len() + bytes.len();
        if needed > self.0.capacity() {
            let mut larger = Vec::with_capacity(needed.max(self.0.capacity() * 2));
            larger.extend_from_slice(&self.0);
            *self = Self(larger);
        }
        self.0.extend_from_slice(bytes);
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// The bytes as text, if they are UTF-8.
    pub(crate) fn to_text(&self) -> Option<Text> {
        str::from_utf8(&self.0).ok().map(Text::from)
    }
}

impl From<Vec<u8>> for Plaintext {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl From<&[u8]> for Plaintext {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl Drop for Plaintext {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl fmt::Debug for Plaintext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Plaintext(..)")
    }
}

/// A string of data, which may have been decrypted.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Text(String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Unit tests hold no real secret, and their failures need to be readable.
        if cfg!(test) {
            self.0.fmt(f)
        } else {
            f.write_str("Text(..)")
        }
    }
}
