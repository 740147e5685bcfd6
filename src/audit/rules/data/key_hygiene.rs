//! A key that is too small, or that others on the machine can read.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::is_fixture;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::console::count;
use crate::base::source::Span;
use crate::hiera::{Level, LevelOption};
use crate::pkcs7::Envelope;
use crate::sys::fs::is_readable_by_all;

const SAFE_BITS: u32 = 2048;
const ROTATE: &str = "move to a new key with `eyaml rotate --to DIR`";

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let mut findings = small_keys(cx);
    if findings.is_empty() {
        findings.extend(sealed_for_small_key(cx));
    }
    findings.extend(readable_keys(cx));
    findings
}

fn small_keys(cx: &Context) -> Vec<Finding> {
    let small = cx
        .keys
        .public
        .iter()
        .filter(|(file, key)| key.bits() < SAFE_BITS && !is_fixture(file.name()));
    Vec::from_iter(small.map(|(file, key)| {
        let message = format!(
            "this key has {} bits, and {SAFE_BITS} is the least that is safe",
            key.bits()
        );
        Finding::new(file, Span::default(), message).help(ROTATE)
    }))
}

/// Each ciphertext shows the size of its key, so no key file is needed.
fn sealed_for_small_key(cx: &Context) -> Option<Finding> {
    /// The start of a token that gives the lengths of its parts, and so the size of its key.
    const HEADER_BYTES: usize = 72;
    let mut sizes = HashMap::new();
    let mut weak = Vec::new();
    for data in cx.repo.read_files() {
        for secret in data.secrets() {
            let token = data.file.source().slice(secret.span());
            let header = token.get(..HEADER_BYTES).unwrap_or(token);
            let measure = || Envelope::parse(&secret.ciphertext().bytes).ok()?.key_bits();
            let bits = *sizes.entry(header).or_insert_with(measure);
            weak.extend(
                bits.filter(|&it| it < SAFE_BITS as usize)
                    .map(|bits| (secret, bits)),
            );
        }
    }
    let (first, bits) = weak.first()?;
    let message = format!(
        "a key of only {bits} bits protects {}",
        count(weak.len(), "secret")
    );
    Some(Finding::new(&first.file, first.span(), message).help(ROTATE))
}

fn readable_keys(cx: &Context) -> Vec<Finding> {
    const MESSAGE: &str = "everyone on this machine can read the private key";
    const HELP: &str = "run `chmod o-rwx` on it";
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for key in cx
        .keys
        .private
        .iter()
        .map(|key| &key.file)
        .filter(|key| is_readable_by_all(key.path()) && !is_fixture(key.name()))
    {
        seen.insert(key.path().to_owned());
        findings.push(Finding::new(key, Span::default(), MESSAGE).help(HELP));
    }
    // On a Puppet server, the paths in hiera.yaml lead to the real key. It is not opened.
    for (level, option, path) in cx.repo.hiera.levels.iter().filter_map(configured_key) {
        if is_readable_by_all(&path) && seen.insert(path) {
            findings.push(Finding::at_level(level, option.span, MESSAGE).help(HELP));
        }
    }
    findings
}

fn configured_key(level: &Level) -> Option<(&Level, &LevelOption, PathBuf)> {
    let option = level.option("pkcs7_private_key")?;
    let path = Some(Path::new(option.value.as_str()?)).filter(|path| path.is_absolute())?;
    Some((level, option, path.canonicalize().ok()?))
}
