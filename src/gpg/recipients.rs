//! Who a GPG value should be encrypted for.

use crate::source::{BOM, Source};

pub(crate) const RECIPIENTS_FILE: &str = "hiera-eyaml-gpg.recipients";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Recipients {
    names: Vec<String>,
    /// The option or file that gave them.
    pub(crate) origin: String,
}

impl Recipients {
    pub(crate) fn from_option(list: &str) -> Self {
        Self::new(list.split(','), "--gpg-recipients".into())
    }

    pub(crate) fn from_file(file: &Source) -> Self {
        let text = String::from_utf8_lossy(file.bytes().strip_prefix(BOM).unwrap_or(file.bytes()));
        Self::new(text.split(['\n', '\r']), file.path().display().to_string())
    }

    fn new<'a>(names: impl Iterator<Item = &'a str>, origin: String) -> Self {
        let names = names
            .map(str::trim)
            .filter(|name| !name.is_empty() && !name.starts_with('#'));
        let names = names.map(String::from).collect();
        Self { names, origin }
    }

    pub(crate) fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}
