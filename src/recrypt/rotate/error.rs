//! Why a rotation stopped. Short of a failed write, it has then changed nothing.

use std::path::PathBuf;

use crate::hiera::LoadError;
use crate::keys::failures::Failures;
use crate::keys::keyring;
use crate::pkcs7;
use crate::sys::fs;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RotateError {
    #[error(transparent)]
    Values(#[from] Failures),
    #[error(transparent)]
    File(#[from] fs::Error),
    #[error(transparent)]
    Keys(#[from] keyring::Error),
    #[error(transparent)]
    Store(#[from] keyring::CreateError),
    #[error(transparent)]
    Crypto(#[from] pkcs7::CryptoError),
    #[error("the new key is not usable: {0}")]
    NewKey(#[from] pkcs7::KeyError),
    #[error(
        "{0}\n\
         help: with only a global hiera.yaml, one commit cannot do it: name that file \
         with --global-config, or use `eyaml recrypt`"
    )]
    NoConfig(LoadError),
    #[error("Puppet rejects {}, so its levels are not known for sure\n\
             help: `eyaml audit` says what is wrong with it", .0.display())]
    InvalidConfig(PathBuf),
    #[error("git would track the new private key, {}\n\
             help: give --to a folder outside the repository, or one that .gitignore covers", .0.display())]
    Tracked(PathBuf),
    #[error("{} is missing, and each value must be read back with it\n\
             help: put both halves of the pair in --to, or neither", .0.display())]
    NoNewPrivateKey(PathBuf),
    #[error("the two keys in {} are not a pair", .0.display())]
    NotAPair(PathBuf),
    #[error(
        "found no old private key in ./keys, in keys/ at the root, or where hiera.yaml \
         says\n\
         help: name it with --pkcs7-private-key"
    )]
    NoOldKey,
    #[error(
        "hiera.yaml names several private keys: {0}\n\
         help: name the one to rotate with --pkcs7-private-key"
    )]
    SeveralOldKeys(String),
    #[error(
        "no level of hiera.yaml and no value is under the old key, so nothing was \
         changed\n\
         help: check --pkcs7-private-key"
    )]
    NothingToRotate,
    #[error(
        "the pair in --to is the one in use, and no other private key is at hand\n\
         help: give --to a new folder; to finish a rotation, name the old key with \
         --pkcs7-private-key"
    )]
    SameKey,
    #[error(
        "the level \"{0}\" keeps its key, but shares a key path with one that moves\n\
         help: give it paths of its own in hiera.yaml"
    )]
    SharedPath(String),
    #[error(
        "the key path of the level \"{0}\" depends on the node, so one new pair cannot \
         replace it\n\
         help: use `eyaml recrypt` on each key's files"
    )]
    KeyPerNode(String),
    #[error("cannot rewrite the key paths in {} safely\n\
             help: write each as a plain string on one line", .0.display())]
    Unswitchable(PathBuf),
}
