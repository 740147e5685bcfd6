//! The locations that a node may steer, and the secrets in range of each.
//!
//! `os/%{facts.kernel}.eyaml` has every secret of every `.eyaml` file in range, if `os/` exists.
//! A secret is out of range only by an argument: the path can't name its file, every node has the
//! file anyway, an earlier level always hides its key, or the level has another key pair.

use std::collections::HashSet;
use std::sync::Arc;

use super::lookups::{leading_from, may_merge, notable_keys};
use super::paths::{Opened, Path, Way};
use super::range::Influence;
use super::requests::keys_of_absent_classes;
use super::values::Values;
use super::views::{View, paths, variables_of, view};
use super::{InRange, live, variables};
use crate::access::data::{Data, FileId, root_key};
use crate::access::outline::{BodyId, Point, TermId};
use crate::hiera::{Level, SecretRef, Version};
use crate::pkcs7::PublicKey;
use crate::token::Tag;

#[derive(Debug)]
pub(in crate::access) struct Steered {
    pub(in crate::access) level: usize,
    /// The location's position in the level.
    pub(in crate::access) location: usize,
    /// The lookup that sees it so. None for a lookup of any key from node scope.
    pub(in crate::access) lookup: Option<TermId>,
    pub(in crate::access) at: Point,
    /// The level that `hiera()` puts on top, if it is that one and not the location.
    pub(in crate::access) extra_level: Option<TermId>,
    pub(in crate::access) influence: Influence,
    pub(in crate::access) opened: Arc<Opened>,
    pub(in crate::access) in_range: InRange,
    /// Those in files that are named after the one node that can open them.
    pub(in crate::access) own: InRange,
}

pub(super) fn steered(values: &Values) -> Vec<Steered> {
    let (outline, data) = (values.outline, values.data);
    let lookups = live(values, |body| &outline[body].lookups).into_iter();
    let asking = lookups.filter_map(|id| Some((id, notable_keys(values, outline.lookup(id)?))));
    let calls = live(values, |body| &outline[body].calls).into_iter();
    let absent = calls.map(|id| (id, leading_from(values, keys_of_absent_classes(values, id))));
    let asking = Vec::from_iter(asking.chain(absent).filter(|(_, keys)| !keys.is_empty()));
    let merged = merged_keys(values, &asking);
    let mut all = Vec::new();
    for level in &data.hiera.levels {
        let mut add =
            |location, lookup: Option<&(TermId, Vec<&str>)>, at, view: &View, extra_level| {
                if !view.influence.is_open() && !view.influence.environment {
                    return;
                }
                let is_asked = |key: &str| lookup.is_none_or(|(_, keys)| keys.contains(&key));
                let (in_range, own) = in_range(values, level, &view.opened, &merged, &is_asked);
                all.push(Steered {
                    level: level.index,
                    location,
                    lookup: lookup.map(|(id, _)| *id),
                    at,
                    extra_level,
                    influence: view.influence.clone(),
                    opened: view.opened.clone(),
                    in_range,
                    own,
                });
            };
        for (position, location) in level.locations.iter().enumerate() {
            let meanings = |at| {
                let bound = variables_of(level, location).filter(|(_, it)| outline.binds(&it.name));
                Vec::from_iter(
                    bound.map(|(_, it)| values.scopes.meanings(&it.name, it.top_scope, at)),
                )
            };
            let end = BodyId::CLASSIFIER.end();
            let usual = meanings(end);
            add(
                position,
                None,
                end,
                &view(values, level, position, end),
                None,
            );
            for lookup in asking.iter().filter(|_| !usual.is_empty()) {
                let at = outline[lookup.0].at;
                if meanings(at) != usual {
                    add(
                        position,
                        Some(lookup),
                        at,
                        &view(values, level, position, at),
                        None,
                    );
                }
            }
        }
        let is_a_twin =
            |it: &Level| it.config.version == Version::V3 && it.backend == level.backend;
        if data
            .hiera
            .levels
            .iter()
            .find(|it| is_a_twin(it))
            .is_some_and(|it| it.index == level.index)
        {
            for lookup in &asking {
                let extra = outline.lookup(lookup.0).and_then(|it| it.extra_level);
                if let Some(view) = extra.and_then(|it| extra_view(values, level, it)) {
                    add(0, Some(lookup), outline[lookup.0].at, &view, extra);
                }
            }
        }
    }
    all
}

/// The level that the third argument of `hiera()` adds to one backend.
fn extra_view(values: &Values, level: &Level, extra: TermId) -> Option<View> {
    let (location, at) = (level.locations.first()?, values.outline[extra].at);
    let usual = paths(level, location, |within, it| {
        variables::of_level(values, (level, within), it, at)
    });
    let Path(datadir, path) = usual.first()?;
    let (_, extension) = path.rsplit_once('.')?;
    let names = values.range(extra);
    let path = |name| Path(datadir.clone(), format!("{name}.{extension}"));
    let paths = Vec::from_iter(names.leaves().iter().map(path));
    Some(View {
        opened: Opened::by(values.data, level, location, &paths).into(),
        influence: names.influence.clone(),
        or_none: names.influence.clone(),
        exact: None,
    })
}

/// The keys that some call asks to have merged.
fn merged_keys<'k>(values: &Values, asking: &[(TermId, Vec<&'k str>)]) -> HashSet<&'k str> {
    let merges = |id| {
        values
            .outline
            .lookup(id)
            .is_some_and(|it| may_merge(values, it))
    };
    let merging = asking.iter().filter(|(id, _)| merges(*id));
    merging.flat_map(|(_, keys)| keys).copied().collect()
}

fn in_range(
    values: &Values,
    level: &Level,
    opened: &Opened,
    merged: &HashSet<&str>,
    is_asked: &dyn Fn(&str) -> bool,
) -> (InRange, InRange) {
    let data = values.data;
    let (mut in_range, mut own) = (InRange::new(), InRange::new());
    let earlier = data.hiera.levels.iter().zip(&data.fixed).take(level.index);
    let earlier =
        Vec::from_iter(earlier.flat_map(|(level, files)| files.iter().map(move |&it| (level, it))));
    let is_hidden = |key: &str, file: FileId| {
        let sets_it = |&(level, other): &(&Level, FileId)| {
            other != file
                && data.is_read_as_written(other)
                && level.config.layer.answers(key)
                && data.files[other].file.data().keys.contains_key(key)
        };
        earlier.iter().any(sets_it)
            && !merged.contains(key)
            && data.asking_to_merge(key).next().is_none()
    };
    for (id, file) in data.files.iter().enumerate().filter(|_| level.decrypts()) {
        let way = opened.way(id);
        if way == Way::Never || file.secrets.is_empty() {
            continue;
        }
        let has_other_keys = has_other_keys(data, level, id);
        let can_be_had = |secret: &&SecretRef| {
            let gives_it = |key: &str| {
                level.config.layer.answers(key)
                    && is_asked(key)
                    && !is_hidden(key, id)
                    && !is_everyones(data, level, id, key)
            };
            let key = root_key(secret).unwrap_or_default();
            (gives_it(key) || values.anchors.aliases(key, id).any(gives_it))
                && !(has_other_keys && secret.secret().token.method == Tag::Pkcs7)
        };
        let secrets = Vec::from_iter(file.secrets.iter().filter(can_be_had).cloned());
        if !secrets.is_empty() {
            if way == Way::Own {
                &mut own
            } else {
                &mut in_range
            }
            .insert(id, secrets);
        }
    }
    (in_range, own)
}

/// Whether a level opens the file for every node, and nothing that a steered level could get
/// ahead of hides the key there.
fn is_everyones(data: &Data, steered: &Level, file: FileId, key: &str) -> bool {
    let opens_it = |it: &&Level| {
        it.decrypts() && it.config.layer.answers(key) && data.fixed[it.index].contains(&file)
    };
    let Some(fixed) = data.hiera.levels.iter().find(opens_it) else {
        return false;
    };
    let is_between = |it: &Level| (steered.index + 1..fixed.index).contains(&it.index);
    let hides_it = |other: &FileId| {
        let mut readers = data.readers(*other);
        let is_beside = steered.index <= fixed.index && data.fixed[fixed.index].contains(other);
        *other != file && (is_beside || readers.any(is_between))
    };
    !data.setters(key).iter().any(hides_it)
}

/// Whether the repository holds the public keys of a level and of a file's own levels, and they
/// differ. Two paths alone prove nothing, since one may be a copy of the other.
fn has_other_keys(data: &Data, level: &Level, file: FileId) -> bool {
    let path = |level: &'_ Level| {
        let option = level
            .option("pkcs7_public_key")
            .filter(|it| it.variables.is_empty());
        Some(option?.value.as_str()?.to_owned())
    };
    let key = |path: &str| {
        let tails = path
            .match_indices('/')
            .filter_map(|(at, _)| path.get(at + 1..));
        let mut paths = [path]
            .into_iter()
            .chain(tails.filter(|it| it.contains('/')));
        let file = paths.find_map(|it| data.hiera.checkout.file(it))?;
        Some(PublicKey::parse(file.source().bytes()).ok()?.fingerprint())
    };
    let mut readers = data.readers(file).filter(|it| it.decrypts()).peekable();
    let is_other = |reader: &Level| match path(level).zip(path(reader)) {
        Some((ours, theirs)) if ours != theirs => {
            key(&ours).zip(key(&theirs)).is_some_and(|(a, b)| a != b)
        }
        _ => false,
    };
    readers.peek().is_some() && readers.all(is_other)
}
