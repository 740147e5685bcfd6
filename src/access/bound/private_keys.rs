//! Reads of a file on the server that may be a level's private key, and so give every secret away.
//!
//! With `../`, `file("certs/${facts['fqdn']}.pem")` may name `private_key.pkcs7.pem`.

use super::live;
use super::paths::normalised;
use super::range::{Influence, Range};
use super::text::{self, FREE};
use super::values::Values;
use crate::access::outline::TermId;

/// The paths in which a fact has a say, or in whether they are read.
pub(super) fn reads(values: &Values) -> Vec<(TermId, Influence)> {
    let read = |path: TermId| {
        let (at, range) = (values.outline[path].at, values.range(path));
        let is_installed = values.outline[at.body].is_installed;
        let is_open =
            range.is_from_a_fact(is_installed) || !is_installed && range.influence.is_open();
        let ends_like_a_key = |path: &String| {
            let end = path
                .rsplit_once(FREE)
                .map(|(_, end)| format!("{FREE}{end}"));
            end.is_some_and(|end| keys(values).any(|key| text::matches(&end, key)))
        };
        let influence = match is_named(values, &range) {
            true if !is_open => values.deciders(at),
            true => range.influence.clone(),
            false if is_open && range.leaves().iter().any(ends_like_a_key) => {
                range.influence.clone()
            }
            false => return None,
        };
        influence.is_open().then_some((path, influence))
    };
    let paths = live(values, |body| &values.outline[body].file_paths).into_iter();
    paths
        .filter(|_| keys(values).next().is_some())
        .filter_map(read)
        .collect()
}

/// Whether a path may name a private key outright.
pub(super) fn is_named(values: &Values, path: &Range) -> bool {
    let mut absolute = path.leaves().into_iter().filter(|it| it.starts_with('/'));
    absolute
        .any(|path| keys(values).any(|key| text::matches(&normalised(&path).0, &normalised(key).0)))
}

fn keys<'v>(values: &Values<'v>) -> impl Iterator<Item = &'v str> + use<'v> {
    let (data, usual) = (values.data, "/keys/private_key.pkcs7.pem");
    let levels = data.hiera.levels.iter();
    let levels = levels.filter(|it| it.decrypts() && !data.holders.is_empty());
    levels.map(move |level| {
        let option = level.option("pkcs7_private_key");
        option.and_then(|it| it.value.as_str()).unwrap_or(usual)
    })
}
