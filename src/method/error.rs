//! Why a value could not be opened or sealed.

use std::fmt;

use crate::base::diagnostic::Diagnostic;

/// It never holds plaintext.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Error {
    pub(crate) kind: ErrorKind,
    diagnostic: Box<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// There is no key to try, or nothing says which key to seal with.
    NoKey,
    /// There is a key, but it can't be read.
    UnusableKey,
    /// The keys at hand were tried, and the value is for none of them.
    WrongKey,
    /// The text is not a real ciphertext, whatever the key.
    Malformed,
    /// A sound value in a form that hiera-eyaml does not read either.
    Unsupported,
    /// Neither this program nor a plugin has the method.
    UnknownMethod,
    /// OpenSSL, gpg or a plugin failed. That says nothing about the key or the value.
    Failed,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, diagnostic: impl Into<Diagnostic>) -> Self {
        let diagnostic = Box::new(diagnostic.into());
        Self { kind, diagnostic }
    }

    pub(crate) fn unknown_method(tag: impl fmt::Display) -> Self {
        let message =
            format!("the method {tag} is not one that this program has; it has PKCS7 and GPG");
        let help = "install its hiera-eyaml plugin; verify, diff, leak, list and scan start one \
                    only with --plugins";
        Self::new(
            ErrorKind::UnknownMethod,
            Diagnostic::new(message).help(help),
        )
    }

    /// The value may be sound, and we just lack its key.
    pub(crate) fn is_not_ours(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::NoKey | ErrorKind::WrongKey | ErrorKind::UnknownMethod
        )
    }

    pub(crate) fn is_malformed(&self) -> bool {
        self.kind == ErrorKind::Malformed
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        *error.diagnostic
    }
}

impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        (*error.diagnostic).clone()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}
