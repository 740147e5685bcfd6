//! The changes that belong to a rotation besides new ciphertext: key paths and public keys.

use std::path::{Path, PathBuf};

use super::Pair;
use crate::base::limits;
use crate::base::source::Source;
use crate::base::value::Value;
use crate::gpg::RECIPIENTS_FILE;
use crate::hiera::interpolations;
use crate::history::Workspace;
use crate::history::opener::Opener;
use crate::keys::keyring::Half;
use crate::pkcs7::PublicKey;
use crate::yaml::{KeyPath, Segment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeySwitch {
    pub(crate) file: PathBuf,
    pub(crate) what: Switched,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Switched {
    /// This option of a config names another key file.
    KeyPath(KeyPath),
    PublicKey,
    /// It matches no private key at hand, so new secrets could be going to a stranger.
    UnmatchedPublicKey,
    GpgRecipients,
}

/// Whether a file is a Hiera config or eyaml's own, and not data dressed as one.
pub(super) fn is_config(workspace: &Workspace, path: &Path, old_root: Option<&Value>) -> bool {
    let has_hierarchy =
        matches!(old_root, Some(Value::Map(map)) if map.contains_key(&Value::from("hierarchy")));
    let is_live_config = || {
        let mut configs = workspace
            .hiera()
            .into_iter()
            .flat_map(|hiera| &hiera.configs);
        configs.any(|config| Path::new(config.file.name()) == path)
    };
    let has_the_shape = has_hierarchy || path.ends_with(".eyaml/config.yaml");
    has_the_shape && (is_live_config() || !workspace.is_read_by_a_level(path))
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
pub(super) fn of_file(workspace: &Workspace, pair: &Pair) -> Option<KeySwitch> {
    if !pair.differs_beyond_line_endings() {
        return None;
    }
    let what = if pair.path.ends_with(RECIPIENTS_FILE) {
        Switched::GpgRecipients
    } else {
        of_public_key(workspace, pair)?
    };
    let file = pair.path.clone();
    Some(KeySwitch { file, what })
}

fn of_public_key(workspace: &Workspace, pair: &Pair) -> Option<Switched> {
    let fingerprint = |side: &Option<Source>| {
        let bytes = side.as_ref()?.bytes();
        let could_be_a_key = bytes.len() as u64 <= limits::KEY_FILE_BYTES;
        could_be_a_key.then(|| Some(PublicKey::parse(bytes).ok()?.fingerprint()))?
    };
    let (old, new) = (fingerprint(&pair.old), fingerprint(&pair.new));
    old.or(new)?;
    let opener = Opener::new(workspace, None);
    if opener
        .private_keys()
        .any(|held| Some(held.key.fingerprint()) == new)
    {
        return Some(Switched::PublicKey);
    }
    // Any other certificate, such as a web server's, is just a file.
    let name = pair.path.file_name()?;
    let is_named = || {
        workspace
            .key_paths(Half::Public)
            .iter()
            .any(|path| path.ends_with(name))
    };
    let was_ours = opener
        .private_keys()
        .any(|held| Some(held.key.fingerprint()) == old);
    (was_ours || is_named()).then_some(if pair.new.is_none() || old == new {
        Switched::PublicKey
    } else {
        Switched::UnmatchedPublicKey
    })
}
