//! One plugin, as a method.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Installed;
use super::error::explain;
use super::protocol::{Reply, Request};
use crate::base::secret::Plaintext;
use crate::method::{Addressing, Error, Method, Opened, Permit};
use crate::token::{self, Ciphertext};

pub(super) struct Plugin<'a> {
    pub(super) installed: &'a Installed,
    /// As the plugin spells it.
    pub(super) tag: String,
}

impl Plugin<'_> {
    fn decrypt(&self, value: &Ciphertext) -> Result<Opened, Error> {
        let body = match value.method {
            token::Method::Other(_) => String::from_utf8_lossy(&value.bytes).into_owned(),
            // A token with no tag was read as base64.
            _ => BASE64_STANDARD.encode(&value.bytes),
        };
        let request = Request::Decrypt {
            tag: &self.tag,
            options: &self.installed.options,
            body: &body,
        };
        match self.installed.ruby.call(&request) {
            Ok(Reply::Decrypted { plaintext }) => Ok(Opened {
                plaintext,
                key: None,
            }),
            other => Err(explain(&self.tag, other)),
        }
    }

    fn encrypt(&self, plaintext: &Plaintext) -> Result<Ciphertext, Error> {
        let request = Request::Encrypt {
            tag: &self.tag,
            options: &self.installed.options,
            plaintext,
        };
        match self.installed.ruby.call(&request) {
            Ok(Reply::Encrypted { body }) => Ok(Ciphertext {
                method: self.tag.as_str().into(),
                bytes: body.into_bytes(),
            }),
            other => Err(explain(&self.tag, other)),
        }
    }
}

impl Method for Plugin<'_> {
    fn inspect(&self, _: &Ciphertext) -> Result<Addressing, Error> {
        Ok(Addressing::Unknowable)
    }

    fn open(&self, values: &[&Ciphertext], _: &Permit) -> Vec<Result<Opened, Error>> {
        values.iter().map(|value| self.decrypt(value)).collect()
    }

    fn seal(&self, values: &[&Plaintext]) -> Result<Vec<Ciphertext>, Error> {
        values.iter().map(|value| self.encrypt(value)).collect()
    }
}
