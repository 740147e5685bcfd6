//! Which key a file is for, which keys are at hand, and the only door to decryption.

pub(crate) mod discovery;
pub(crate) mod failures;
pub(crate) mod keyring;
