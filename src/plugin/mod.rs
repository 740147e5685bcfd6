//! Serves a tag that we don't implement with the hiera-eyaml plugin that the user has installed.
//!
//! For `ENC[KMS,AQIC...]`, one Ruby process loads `hiera/backend/eyaml/encryptors/kms`, sets the
//! user's `kms_*` options, and calls the plugin's `decode` and `decrypt`. Ruby starts only when
//! such a value is opened or sealed, and at most once.

mod bridge;
mod error;
mod limits;
mod method;
mod protocol;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

#[cfg(any(test, fuzzing))]
pub(crate) use protocol::check_reply;
pub(crate) use protocol::{Declared, Description, Kind, Options};

use self::bridge::{Bridge, Stopped};
use self::error::explain;
use self::method::{Found, Plugin};
use self::protocol::{Reply, Request};
use crate::method::{Error, Method, Plugins};
use crate::token;

/// The Ruby process, once it is needed. After a crash or a hang it is not started again.
#[derive(Default)]
pub(crate) struct Ruby(Mutex<Option<Result<Bridge, Stopped>>>);

impl Ruby {
    /// The installed plugins: all, or those that an option such as `kms_key_id` could belong to.
    pub(crate) fn list(&self, flag: Option<&str>) -> Vec<Description> {
        match self.call(&Request::List { flag }) {
            Ok(Reply::Listing { plugins }) => plugins,
            _ => Vec::new(),
        }
    }

    fn call(&self, request: &Request<'_>) -> Result<Reply, Stopped> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let bridge = state.get_or_insert_with(Bridge::start).as_mut();
        let outcome = bridge.map_err(|stopped| stopped.clone())?.call(request);
        if let Err(stopped) = &outcome {
            *state = Some(Err(stopped.clone()));
        }
        outcome
    }
}

/// Whether a new value is decrypted again before it is used, since a plugin is other people's code.
#[derive(Clone, Copy)]
pub(crate) enum ReadBack {
    /// The user may have only the right to encrypt, as with age's recipients.
    Never,
    /// Once the plugin has opened a value, which shows that the user can decrypt.
    IfAble,
    Always,
}

/// The user's plugins, with the options that the user gave them.
pub(crate) struct Installed {
    pub(crate) ruby: Ruby,
    /// Never from a clone, since an option can name a program to run or a server to trust.
    pub(crate) options: Options,
    read_back: ReadBack,
    /// What each tag turned out to be, since looking for an absent gem is slow.
    found: Mutex<HashMap<String, Result<Arc<Found>, Error>>>,
}

impl Installed {
    pub(crate) fn new(ruby: Ruby, options: Options, read_back: ReadBack) -> Self {
        let found = Mutex::default();
        Self {
            ruby,
            options,
            read_back,
            found,
        }
    }

    /// Adds the options of a config file, beneath those that are set.
    pub(crate) fn with_defaults(mut self, mut defaults: Options) -> Self {
        defaults.append(&mut self.options);
        self.options = defaults;
        self
    }

    pub(crate) fn create_keys(&self, tag: &token::Tag) -> Result<(), Error> {
        let (tag, options) = (&tag.to_string(), &self.options);
        match self.ruby.call(&Request::CreateKeys { tag, options }) {
            Ok(Reply::Done) => Ok(()),
            other => Err(explain(tag, other)),
        }
    }

    fn find(&self, tag: &str) -> Result<Arc<Found>, Error> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let ask = || match self.ruby.call(&Request::Find { tag }) {
            Ok(Reply::Found { tag: own }) if own.eq_ignore_ascii_case(tag) => {
                Ok(Arc::new(Found::new(own)))
            }
            other => Err(explain(tag, other)),
        };
        found.entry(tag.into()).or_insert_with(ask).clone()
    }
}

impl Plugins for Installed {
    fn method(&self, tag: &token::Tag) -> Result<Box<dyn Method + '_>, Error> {
        let found = self.find(&tag.to_string())?;
        Ok(Box::new(Plugin {
            installed: self,
            found,
        }))
    }
}
