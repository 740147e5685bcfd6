//! Names for temporary files that prove who made them, so that a later run may remove them.
//!
//! A name holds a random number and its checksum, as in `.eyaml-5c1f09aa7be3d210.tmp`. Nobody
//! picks such a name by chance, as they might `.eyaml-backup.tmp`.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};

pub(in crate::sys) struct OwnName {
    pub(in crate::sys) prefix: &'static str,
    pub(in crate::sys) suffix: &'static str,
}

impl OwnName {
    pub(in crate::sys) fn random(&self) -> String {
        self.with(RandomState::new().hash_one(std::process::id()) as u32)
    }

    pub(in crate::sys) fn matches(&self, name: &OsStr) -> bool {
        let number = name
            .to_str()
            .and_then(|name| name.strip_prefix(self.prefix)?.get(..8))
            .and_then(|digits| u32::from_str_radix(digits, 16).ok());
        number.is_some_and(|number| *name == *self.with(number))
    }

    /// Whether a name starts and ends like ours. Such a file may be ours, but nothing proves it.
    pub(in crate::sys) fn resembles(&self, name: &OsStr) -> bool {
        name.to_str()
            .is_some_and(|name| name.starts_with(self.prefix) && name.ends_with(self.suffix))
    }

    fn with(&self, number: u32) -> String {
        let checksum = (number ^ 0x6579_616d).wrapping_mul(0x9e37_79b1);
        format!("{}{number:08x}{checksum:08x}{}", self.prefix, self.suffix)
    }
}
