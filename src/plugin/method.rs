//! One plugin, as a method.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::explain;
use super::protocol::{Reply, Request};
use super::{Installed, ReadBack};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::method::{Addressing, Error, ErrorKind, Method, Opened, Permit};
use crate::token::Ciphertext;

/// What a run has learnt about one installed plugin.
pub(super) struct Found {
    /// As the plugin spells it.
    tag: String,
    has_opened: AtomicBool,
}

impl Found {
    pub(super) fn new(tag: String) -> Self {
        let has_opened = AtomicBool::new(false);
        Self { tag, has_opened }
    }
}

pub(super) struct Plugin<'a> {
    pub(super) installed: &'a Installed,
    pub(super) found: Arc<Found>,
}

impl Plugin<'_> {
    fn decrypt(&self, value: &Ciphertext) -> Result<Opened, Error> {
        let request = Request::Decrypt {
            tag: &self.found.tag,
            options: &self.installed.options,
            body: &value.body(),
        };
        match self.installed.ruby.call(&request) {
            Ok(Reply::Decrypted { plaintext }) => Ok(Opened {
                plaintext,
                key: None,
            }),
            other => Err(explain(&self.found.tag, other)),
        }
    }

    fn encrypt(&self, plaintext: &Plaintext) -> Result<Ciphertext, Error> {
        let request = Request::Encrypt {
            tag: &self.found.tag,
            options: &self.installed.options,
            plaintext,
        };
        match self.installed.ruby.call(&request) {
            Ok(Reply::Encrypted { body }) => {
                let sealed = Ciphertext::new(self.found.tag.as_str().into(), body.into_bytes());
                self.read_back(&sealed, plaintext)?;
                Ok(sealed)
            }
            other => Err(explain(&self.found.tag, other)),
        }
    }

    fn read_back(&self, sealed: &Ciphertext, plaintext: &Plaintext) -> Result<(), Error> {
        let is_wanted = match self.installed.read_back {
            ReadBack::Never => false,
            ReadBack::IfAble => self.found.has_opened.load(Ordering::Relaxed),
            ReadBack::Always => true,
        };
        if !is_wanted {
            return Ok(());
        }
        let mut problem = match self.decrypt(sealed) {
            Ok(read) if read.plaintext == *plaintext => return Ok(()),
            Ok(_) => Diagnostic::new("it came back as another text"),
            Err(error) => Diagnostic::from(error)
                .help("give the plugin the options that it needs to decrypt, too"),
        };
        problem.message = format!(
            "the {} plugin could not read back what it wrote: {}",
            self.found.tag, problem.message
        );
        Err(Error::new(ErrorKind::Failed, problem))
    }
}

impl Method for Plugin<'_> {
    fn inspect(&self, _: &Ciphertext) -> Result<Addressing, Error> {
        Ok(Addressing::Unknowable)
    }

    fn open(&self, values: &[&Ciphertext], _: &Permit) -> Vec<Result<Opened, Error>> {
        let results = Vec::from_iter(values.iter().map(|value| self.decrypt(value)));
        if results.iter().any(Result::is_ok) {
            self.found.has_opened.store(true, Ordering::Relaxed);
        }
        results
    }

    fn seal(&self, values: &[&Plaintext]) -> Result<Vec<Ciphertext>, Error> {
        values.iter().map(|value| self.encrypt(value)).collect()
    }
}
