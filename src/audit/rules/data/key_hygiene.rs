//! A key that is too small, or that others on the machine can read.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::console::count;
use crate::base::source::Span;
use crate::hiera::{Level, LevelOption, SecretRef};
use crate::pkcs7::Envelope;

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
        .filter(|(_, key)| key.bits() < SAFE_BITS);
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
    let small = |secret: &SecretRef| {
        let bits = Envelope::parse(&secret.ciphertext().bytes)
            .ok()?
            .key_bits()?;
        (bits < SAFE_BITS as usize).then(|| (secret.clone(), bits))
    };
    let weak: Vec<_> = cx.repo.secrets().par_iter().filter_map(small).collect();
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
        .filter(|key| is_readable_by_all(key.path()))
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

fn is_readable_by_all(path: &Path) -> bool {
    let metadata = path.metadata();
    metadata.is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o004 != 0)
}
