//! Whether the level that opens a file has the key to its secrets.
//!
//! With no key at hand, this goes by the key paths: a secret is taken to be encrypted for the
//! levels that read its file in honest use.

use std::path::{Component, Path};

use super::attack::{Attack, Outcome};
use crate::access::model::{Model, plain_reference};
use crate::access::solve::{Goal, Steps};
use crate::compile::trace::term::TermId;
use crate::hiera::{Level, LevelOption, SecretRef};
use crate::token::Method;

type Goals = Vec<(TermId, Goal)>;

const PKCS7_OPTIONS: &[&str] = &[
    "pkcs7_private_key_env_var",
    "pkcs7_b64_private_key_env_var",
    "pkcs7_private_key",
];

/// Keeps the secrets that the level can decrypt, and gives the goals that pick their key.
/// None if no secret is left.
pub(super) fn fit(
    model: &Model,
    attack: &Attack,
    secrets: &mut Vec<SecretRef>,
    is_direct: bool,
    outcome: &mut Outcome,
) -> Option<Goals> {
    let file = secrets.first()?.file.clone();
    let mut goals = Goals::new();
    for names in [PKCS7_OPTIONS, &["gpg_gnupghome"]] {
        let uses_them = |secret: &SecretRef| {
            (secret.secret().token.method == Method::Pkcs7) == (names == PKCS7_OPTIONS)
        };
        let own = key_of(attack.level, names);
        let has_variables = own.is_some_and(|own| !own.variables.is_empty());
        let mut decrypting = model.hiera.levels.iter().filter(|level| level.decrypts());
        let is_the_only_key =
            !has_variables && decrypting.all(|level| same(own, key_of(level, names)));
        if is_the_only_key || !secrets.iter().any(uses_them) {
            continue;
        }
        let homes = model
            .homes(&file)
            .into_iter()
            .filter(|home| home.decrypts());
        let theirs: Vec<_> = homes.map(|home| key_of(home, names)).collect();
        let mut fits = theirs
            .iter()
            .filter_map(|&key| picking(model, attack, own, key, is_direct));
        match fits.next() {
            Some(more) => goals.extend(more),
            None if theirs.is_empty() => {}
            None => {
                secrets.retain(|secret| !uses_them(secret));
                outcome.is_unproved |= is_direct;
                outcome.meets_other_keys |= !is_direct;
            }
        }
    }
    (!secrets.is_empty()).then_some(goals)
}

fn key_of<'l>(level: &'l Level, names: &[&str]) -> Option<&'l LevelOption> {
    names.iter().find_map(|name| level.option(name))
}

fn same(one: Option<&LevelOption>, other: Option<&LevelOption>) -> bool {
    fn names(option: Option<&LevelOption>) -> Option<Vec<Component<'_>>> {
        let names = Path::new(option?.value.as_str()?).components();
        Some(names.filter(|name| *name != Component::CurDir).collect())
    }
    names(one) == names(other)
}

/// What makes the opening level use another's key. None if nothing does.
fn picking(
    model: &Model,
    attack: &Attack,
    own: Option<&LevelOption>,
    theirs: Option<&LevelOption>,
    is_direct: bool,
) -> Option<Goals> {
    let Some(theirs) = theirs else {
        return Some(Goals::new());
    };
    let own = own?;
    if same(Some(own), Some(theirs)) {
        // A key that varies by node fits only where the same values pick the file and the key.
        let in_path: Vec<_> = model
            .location_terms(attack.level, attack.location, attack.scope)
            .collect();
        let stays_right = |variable| {
            let term = model.program.term(attack.scope, &plain_reference(variable));
            let influence = model.influence(term);
            influence.fact.or(influence.certificate).is_none()
                || is_direct && in_path.contains(&term)
        };
        return own.variables.iter().all(stays_right).then(Goals::new);
    }
    let wanted = theirs
        .value
        .as_str()
        .filter(|_| theirs.variables.is_empty())?;
    let segments = model.segments(own.value.as_str()?, attack.scope)?;
    let shapes = model.text_shapes(&segments, Some(&attack.node), &Steps::default());
    shapes
        .iter()
        .flat_map(|shape| shape.spelling(wanted))
        .next()
}
