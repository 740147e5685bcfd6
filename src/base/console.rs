//! How the lower layers reach the user. The command line implements it; nothing else prints.

use crate::base::secret::Plaintext;

/// Messages must hold no plaintext and no key.
pub(crate) trait Console: Send + Sync {
    /// Always shown.
    fn warn(&self, message: &str);
    /// Hidden by `--quiet`.
    fn note(&self, message: &str);
    /// Shown by `--verbose`.
    fn debug(&self, message: &str);
    /// Shown by `--trace`.
    fn trace(&self, message: &str);
    /// Asks for a key's passphrase. None if there is nobody to ask.
    fn passphrase(&self, key_name: &str) -> Option<Plaintext>;
}

/// `1 value`, `2 values`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
