//! The changes that belong to a rotation besides new ciphertext: key paths and public keys.

use std::path::{Path, PathBuf};

use super::Pair;
use crate::base::limits;
use crate::base::source::Source;
use crate::base::value::Value;
use crate::gpg::RECIPIENTS_FILE;
use crate::hiera::{KeyEntry, interpolations};
use crate::history::History;
use crate::keys::{Fingerprint, Half};
use crate::yaml::{KeyPath, Segment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct KeySwitch {
    pub(super) file: PathBuf,
    pub(super) what: Switched,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Switched {
    /// This option of a config names another key file.
    KeyPath(KeyPath),
    PublicKey,
    /// It matches no private key at hand, so new secrets could be going to a stranger.
    UnmatchedPublicKey,
    GpgRecipients,
}

/// Whether a file is a Hiera config or eyaml's own, and not data dressed as one.
pub(super) fn is_config(history: &History, path: &Path, old_root: Option<&Value>) -> bool {
    let has_hierarchy =
        matches!(old_root, Some(Value::Map(map)) if map.contains_key(&Value::from("hierarchy")));
    let is_live_config = || {
        let (project, file) = (history.project_of(path), history.root().join(path));
        let mut configs = project.iter().flat_map(|project| &project.hiera.configs);
        configs.any(|config| config.file.path() == file)
    };
    let has_the_shape = has_hierarchy || path.ends_with(".eyaml/config.yaml");
    has_the_shape && (is_live_config() || !history.is_read_by_a_level(path))
}

/// Whether a config's option is a key file's path, and gains no variable that a node could set.
pub(super) fn is_new_key_path(key: &KeyPath, old: Option<&Value>, new: &Value) -> bool {
    let is_key_option = matches!(
        key.segments().last(),
        Some(Segment::Key(name)) if name == "pkcs7_private_key" || name == "pkcs7_public_key"
    );
    let old = old.and_then(Value::as_str).unwrap_or_default();
    let is_known = |(_, new): (_, &str)| interpolations(old).any(|(_, old)| old == new);
    is_key_option
        && new
            .as_str()
            .is_some_and(|new| interpolations(new).all(is_known))
}

/// For a changed file that is an eyaml public key, or a list of GPG recipients.
pub(super) fn of_file(history: &History, pair: &Pair) -> Option<KeySwitch> {
    if !pair.differs_beyond_line_endings() {
        return None;
    }
    let what = if pair.path.ends_with(RECIPIENTS_FILE) {
        Switched::GpgRecipients
    } else {
        of_public_key(history, pair)?
    };
    let file = pair.path.clone();
    Some(KeySwitch { file, what })
}

fn of_public_key(history: &History, pair: &Pair) -> Option<Switched> {
    let fingerprint = |side: &Option<Source>| {
        let bytes = side.as_ref()?.bytes();
        if bytes.len() as u64 > limits::KEY_FILE_BYTES {
            return None;
        }
        let key = history.keys.parse_public(&pair.path, bytes);
        Some(key.ok()?.fingerprint())
    };
    let (old, new) = (fingerprint(&pair.old), fingerprint(&pair.new));
    old.or(new)?;
    let keys = history.keys_for(None);
    let is_at_hand = |key: Option<Fingerprint>| key.and_then(|it| keys.private_key(it)).is_some();
    if is_at_hand(new) {
        return Some(Switched::PublicKey);
    }
    // Any other certificate, such as a web server's, is just a file.
    if !is_at_hand(old) && !is_named(history, &pair.path) {
        return None;
    }
    Some(if pair.new.is_none() || old == new {
        Switched::PublicKey
    } else {
        Switched::UnmatchedPublicKey
    })
}

/// Whether a Hiera config or an entry of `keys:` gives a public key this file's name.
fn is_named(history: &History, path: &Path) -> bool {
    let Some(name) = path.file_name() else {
        return false;
    };
    let projects = history.projects();
    let mut entries = projects.iter().flat_map(|project| &project.settings().keys);
    let fits = |entry: &KeyEntry| {
        let written = entry.public_key.rsplit('/').next().unwrap_or_default();
        // In `keys/$1.pem`, any name with that extension could be meant.
        name == written
            || written.contains('$') && Path::new(written).extension() == path.extension()
    };
    entries.any(fits)
        || history
            .key_paths(Half::Public)
            .iter()
            .any(|it| it.ends_with(name))
}
