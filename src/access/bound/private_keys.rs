//! Reads of a file on the server that may be a level's private key, and so give every secret away.
//!
//! With `../`, `file("certs/${facts['fqdn']}.pem")` may name `private_key.pkcs7.pem`. Where the key
//! goes is not followed, so a read that spells out its name is never safe.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::live;
use super::paths::normalised;
use super::range::Influence;
use super::text::{self, FREE, GIVEN, is_hole};
use super::values::Values;
use crate::access::outline::{Op, TermId};
use crate::hiera::{Level, interpolations};

/// How near a path comes to naming a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    None,
    /// It may end as the key's path does, after text that could lead anywhere.
    End,
    /// It spells out the key's name, or its folder and a name that fits.
    Name,
}

/// The paths that may be a key, each with who has a say in reading it.
pub(super) fn reads(values: &Values) -> Vec<(TermId, Influence)> {
    let (outline, keys) = (values.outline, keys(values));
    // `file([$folder, 'private_key.pkcs7.pem'].join('/'))` has no shape, but its class names the key.
    let naming = outline.terms().filter(|term| {
        let mut is_named = false;
        if let Op::Known(value) = &term.op {
            value.visit_strings(&mut |text| is_named |= keys.iter().any(|key| names(text, key)));
        }
        is_named
    });
    let naming =
        LazyCell::new(|| HashSet::<_>::from_iter(naming.map(|it| outline.root(it.at.body))));
    let read = |path: TermId| {
        let (at, range) = (outline[path].at, values.range(path));
        let is_installed = outline[at.body].is_installed;
        let is_open =
            range.is_from_a_fact(is_installed) || !is_installed && range.influence.is_open();
        let paths = range.leaves();
        let pairs = paths
            .iter()
            .flat_map(|it| keys.iter().map(move |key| (it, key)));
        let nearest = pairs.map(|(path, key)| likeness(path, key)).max()?;
        let is_shapeless = paths.iter().any(|it| it.chars().all(is_hole));
        let mut influence = match nearest {
            Likeness::None => return None,
            _ if is_open => range.influence.clone(),
            Likeness::End if !is_shapeless || !naming.contains(&outline.root(at.body)) => {
                return None;
            }
            _ => values.deciders(at),
        };
        if !influence.is_open() {
            influence.unknown = Some(("the code that uses its content".into(), Some(path)));
        }
        Some((path, influence))
    };
    let paths = live(values, |body| &outline[body].file_paths).into_iter();
    let mut reads = Vec::from_iter(paths.filter(|_| !keys.is_empty()).filter_map(read));
    if (values.data.hiera.levels.iter()).any(Level::takes_its_key_from_a_variable) {
        let all = live(values, |body| &outline[body].environment_reads).into_iter();
        let own = all.filter(|&it| !outline[outline[it].at.body].is_installed);
        reads.extend(own.map(|it| (it, values.range(it).influence.clone())));
    }
    reads
}

/// Whether some text holds a key's name, or its folder.
fn names(text: &str, key: &str) -> bool {
    let (folder, name) = key.rsplit_once('/').unwrap_or(("", key));
    text.contains(name) || folder.contains('/') && text.contains(folder)
}

/// With the key `/etc/keys/private.pem`, the path `/etc/keys/<fact>.pem` gives `Name`, and
/// `certs/<fact>.pem` gives `End`.
fn likeness(path: &str, key: &str) -> Likeness {
    let is_in_a_module = !path.starts_with(|it| it == '/' || is_hole(it)) && !path.contains("..");
    let path = format!("/{}", normalised(path).0);
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let (key_folder, key_name) = key.rsplit_once('/').unwrap_or(("", key));
    let is_beside = text::matches(&format!("{GIVEN}{key_folder}"), folder);
    if !name.contains(is_hole) {
        let may_lead_there = is_beside || path.contains(is_hole) || path.contains("..");
        return match may_lead_there && text::matches(key_name, name) {
            true => Likeness::Name,
            false => Likeness::None,
        };
    }
    let fits = text::matches(name, key_name);
    let is_in_its_folder = is_beside && !is_in_a_module && !folder.is_empty()
        || !path[1..].starts_with(is_hole) && text::matches(&path[1..], key);
    let [end, key_end] = [name, key_name].map(|it| it.rsplit(is_hole).next().unwrap_or_default());
    let ends_alike = fits && (path.contains([FREE, GIVEN]) || key.contains(is_hole))
        || name.contains([FREE, GIVEN]) && key_name.ends_with(end)
        || key_name.contains(is_hole) && (end.ends_with(key_end) || key_end.ends_with(end));
    match (fits && is_in_its_folder, ends_alike) {
        (true, _) => Likeness::Name,
        (_, true) => Likeness::End,
        _ => Likeness::None,
    }
}

/// The path of each level's private key, with a hole for each variable, and no leading `/` or `../`.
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
        normalised(&path).0.trim_start_matches("../").to_owned()
    });
    paths.collect()
}
