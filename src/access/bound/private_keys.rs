//! Reads of a file on the server that may be a level's private key, and so give every secret away.
//!
//! With `../`, `file("certs/${facts['fqdn']}.pem")` may name `private_key.pkcs7.pem`. Where the key
//! goes is not followed, so a read that spells out its name is never safe.

use super::live;
use super::paths::normalised;
use super::range::Influence;
use super::text::{self, FREE, GIVEN, is_hole};
use super::values::Values;
use crate::access::outline::TermId;
use crate::hiera::interpolations;

/// How near a path comes to naming a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    None,
    /// It ends as the key's path does, after text that could lead anywhere.
    End,
    /// It is the key's path, but for holes in the file's name.
    Whole,
    /// It spells out the key's name.
    Name,
}

/// The paths that may be a key, each with who has a say in reading it.
pub(super) fn reads(values: &Values) -> Vec<(TermId, Influence)> {
    let keys = keys(values);
    let read = |path: TermId| {
        let (at, range) = (values.outline[path].at, values.range(path));
        let is_installed = values.outline[at.body].is_installed;
        let is_open =
            range.is_from_a_fact(is_installed) || !is_installed && range.influence.is_open();
        let paths = range.leaves();
        let pairs = paths
            .iter()
            .flat_map(|it| keys.iter().map(move |key| (it, key)));
        let nearest = pairs.map(|(path, key)| likeness(path, key)).max()?;
        let mut influence = match nearest {
            Likeness::None => return None,
            _ if is_open => range.influence.clone(),
            Likeness::End => return None,
            _ => values.deciders(at),
        };
        if nearest == Likeness::Name && !influence.is_open() {
            influence.unknown = Some(("the code that uses its content".into(), Some(path)));
        }
        influence.is_open().then_some((path, influence))
    };
    let paths = live(values, |body| &values.outline[body].file_paths).into_iter();
    paths
        .filter(|_| !keys.is_empty())
        .filter_map(read)
        .collect()
}

fn likeness(path: &str, key: &str) -> Likeness {
    let last = |it: &'_ str| it.rsplit('/').next().unwrap_or_default().to_owned();
    let (path, key) = (format!("/{}", normalised(path).0), normalised(key).0);
    let (name, key_name) = (last(&path), last(&key));
    let is_plain = !path.contains(is_hole) && !path.contains("..");
    let end = name.rsplit(is_hole).next().unwrap_or_default();
    let key_end = key_name.rsplit(is_hole).next().unwrap_or_default();
    match name.contains(is_hole) {
        false if is_plain && text::matches(&format!("{GIVEN}{key}"), &path) => Likeness::Name,
        false if !is_plain && text::matches(&key_name, &name) => Likeness::Name,
        false => Likeness::None,
        true if !path[1..].starts_with(is_hole) && text::matches(&path[1..], &key) => {
            Likeness::Whole
        }
        true if name.contains([FREE, GIVEN]) && key_name.ends_with(end)
            || path.contains([FREE, GIVEN]) && text::matches(&name, &key_name)
            || key.contains(is_hole) && text::matches(&name, &key_name)
            || key_name.contains(is_hole) && (end.ends_with(key_end) || key_end.ends_with(end)) =>
        {
            Likeness::End
        }
        true => Likeness::None,
    }
}

/// The path of each level's private key, with a hole for each variable.
fn keys(values: &Values) -> Vec<String> {
    let (data, usual) = (values.data, "keys/private_key.pkcs7.pem");
    let levels = data.hiera.levels.iter();
    let levels = levels.filter(|it| it.decrypts() && !data.holders.is_empty());
    let paths = levels.map(|level| {
        let option = level.option("pkcs7_private_key");
        let written = option.and_then(|it| it.value.as_str()).unwrap_or(usual);
        let mut path = written.to_owned();
        for (span, _) in Vec::from_iter(interpolations(written)).into_iter().rev() {
            path.replace_range(span.start..span.end, &GIVEN.to_string());
        }
        path
    });
    paths.collect()
}
