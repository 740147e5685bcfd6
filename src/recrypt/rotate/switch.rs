//! Points hiera.yaml, and the repository's copy of the public key, at the new pair.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::RotateError;
use super::levels::{KeyName, Levels, Standing};
use super::pair::NewKeys;
use crate::base::source::Source;
use crate::hiera::{Layer, Level, Placement};
use crate::keys::discovery::{Repo, varies_by_node};
use crate::keys::keyring::Half;
use crate::pkcs7::{Fingerprint, PublicKey};
use crate::recrypt::transaction::{Change, Digest};
use crate::sys::fs::{self, Destination};
use crate::yaml::{self, Document, Kind, NodeId, Style};

#[derive(Default)]
pub(super) struct Switch {
    /// For each config file, the key paths in it.
    pub(super) paths: BTreeMap<PathBuf, BTreeMap<NodeId, String>>,
    /// Why one commit can't do the whole rotation.
    pub(super) caveats: Vec<String>,
    /// Levels that keep their key, and why.
    pub(super) left_alone: Vec<String>,
    pub(super) has_rotating_level: bool,
}

impl Switch {
    pub(super) fn plan(
        repo: &Repo,
        levels: &Levels<'_>,
        server_dir: &str,
    ) -> Result<Self, RotateError> {
        let mut switch = Self::default();
        let (mut moving, mut staying) = (Vec::new(), Vec::new());
        for level in repo.decrypting_levels() {
            let (Some(standing), Some(KeyName(key))) = (levels.standing(level), KeyName::of(level))
            else {
                continue;
            };
            let name = &level.name;
            let is_elsewhere = level.datadir.placement == Placement::Outside;
            switch.has_rotating_level |= standing == Standing::Rotating;
            match standing {
                Standing::Rotating if !is_elsewhere => moving.push(level),
                Standing::OtherKey => switch
                    .left_alone
                    .push(format!("\"{name}\" is under another key, {key}")),
                Standing::Unknown if !is_elsewhere => {
                    switch.left_alone.push(format!(
                        "\"{name}\" has no value yet, and its key, {key}, is not on this machine"
                    ));
                }
                Standing::Rotating | Standing::Unknown => {}
            }
            if standing != Standing::Rotating || is_elsewhere {
                staying.push((level, standing));
            }
        }
        for level in moving {
            switch.add(repo, level, server_dir)?;
        }
        for (level, standing) in staying {
            let is_dragged = switch.changes_a_key_of(level);
            let (name, data) = (&level.name, &level.datadir.written);
            match (standing, level.datadir.placement) {
                (Standing::Rotating | Standing::Unknown, Placement::Outside) => {
                    switch.caveats.push(if is_dragged {
                        format!(
                            "the level \"{name}\" keeps its data outside this repository, in \
                             {data}, and shares the key paths that change: run `eyaml recrypt` \
                             on that data, and deploy the two together"
                        )
                    } else {
                        format!(
                            "the level \"{name}\" keeps its data outside this repository, in \
                             {data}, and stays on its key: run `eyaml recrypt` on that data, \
                             and switch its key paths as you deploy it"
                        )
                    })
                }
                _ if is_dragged => return Err(RotateError::SharedPath(name.clone())),
                _ => {}
            }
        }
        Ok(switch)
    }

    fn add(&mut self, repo: &Repo, level: &Level, server_dir: &str) -> Result<(), RotateError> {
        let (config, name) = (level.config.file.path(), &level.name);
        let mut caveat = |text: String| {
            self.caveats
                .extend((!self.caveats.contains(&text)).then_some(text))
        };
        let shown = fs::relative(config, repo.root());
        if !config.starts_with(repo.root()) {
            caveat(format!(
                "{} is a global hiera.yaml outside this repository: switch its key \
                 paths yourself, as the new data is deployed",
                config.display()
            ));
            return Ok(());
        }
        if level.config.layer == Layer::Global {
            caveat(format!(
                "{} is a global hiera.yaml, which every environment shares: rotate \
                 every branch, then deploy them all together with it",
                shown.display()
            ));
        }
        if let Some(KeyName(key)) = KeyName::of(level).filter(|KeyName(key)| key.starts_with('$')) {
            caveat(format!(
                "the level \"{name}\" takes its key from the variable {key}: change \
                 that on each server as you deploy"
            ));
        }
        for half in Half::BOTH {
            let Some(option) = level.option(half.option()) else {
                continue;
            };
            let written = option.value.as_str().unwrap_or_default();
            if varies_by_node(written) {
                return Err(RotateError::KeyPerNode(name.clone()));
            }
            let new = format!("{}/{}", server_dir.trim_end_matches('/'), half.file_name());
            if written != new {
                self.paths
                    .entry(config.into())
                    .or_default()
                    .insert(option.node, new);
            }
        }
        Ok(())
    }

    fn changes_a_key_of(&self, level: &Level) -> bool {
        let changed = self.paths.get(level.config.file.path());
        let mut options = Half::BOTH
            .into_iter()
            .filter_map(|half| level.option(half.option()));
        options.any(|option| changed.is_some_and(|changed| changed.contains_key(&option.node)))
    }
}

/// Replaces the text of some scalars, keeping anchors, comments and quotes.
pub(super) fn with_paths(config: &Source, paths: &BTreeMap<NodeId, String>) -> Option<Source> {
    let document = Document::read(config).ok()?;
    let mut replacements = Vec::new();
    for (id, node) in document.nodes() {
        let (Some(path), Kind::Scalar { style, .. }) = (paths.get(&id), &node.kind) else {
            continue;
        };
        let mut span = document.content_span(id, config.bytes());
        span.end = span.start + config.slice(span).trim_ascii_end().len();
        let is_simple =
            *yaml::inline_text(path) == **path && !path.contains([',', '[', ']', '{', '}']);
        replacements.push((
            span,
            match style {
                Style::SingleQuoted => format!("'{}'", path.replace('\'', "''")),
                Style::Plain if is_simple => path.clone(),
                _ => serde_json::to_string(path).ok()?,
            },
        ));
    }
    let changed = config.splice(replacements);
    let after = Document::read(&changed).ok()?;
    let is_right = after.nodes().count() == document.nodes().count()
        && paths.iter().all(|(&id, path)| after.text(id) == Some(path));
    is_right.then_some(changed)
}

/// The repository's copies of the old public key, which engineers encrypt for.
///
/// One that lies beside its private key is half of a local pair, and older branches still need
/// it; only the pair in keys/ itself gives way, since new values would otherwise use it.
pub(super) fn public_copies(
    repo: &Repo,
    files: &[PathBuf],
    old: &[Fingerprint],
    new: &NewKeys,
) -> Result<Vec<Change>, fs::Error> {
    let default = repo.default_key(Half::Public).canonicalize().ok();
    let is_small = |file: &&PathBuf| {
        file.metadata()
            .is_ok_and(|metadata| metadata.len() < 16 * 1024)
    };
    let (mut changes, mut seen) = (Vec::new(), BTreeSet::new());
    for file in files.iter().filter(is_small) {
        let Ok(source) = fs::read(file) else { continue };
        let has = |text: &str| memchr::memmem::find(source.bytes(), text.as_bytes()).is_some();
        let is_key_file = file.extension().is_some_and(|extension| {
            ["pem", "crt", "cer", "cert", "pub", "der"]
                .map(Some)
                .contains(&extension.to_str())
        });
        let is_one_key = is_key_file
            && !has("PRIVATE KEY")
            && memchr::memmem::find_iter(source.bytes(), b"-----BEGIN").count() <= 1;
        if !is_one_key
            || !PublicKey::parse(&source.encode()).is_ok_and(|key| old.contains(&key.fingerprint()))
        {
            continue;
        }
        let destination = Destination::new(file)?;
        let is_local_pair =
            has_private_twin(file) && Some(destination.real_path()) != default.as_deref();
        if !is_local_pair && seen.insert(destination.real_path().to_owned()) {
            changes.push(Change {
                destination,
                before: Digest::of(&source),
                after: Source::new(file, new.certificate.clone()),
                key: new.public.fingerprint().to_string(),
            });
        }
    }
    Ok(changes)
}

pub(super) fn has_private_twin(public: &Path) -> bool {
    public.with_file_name(Half::Private.file_name()).exists()
}
