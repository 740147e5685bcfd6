//! The crates that go into the program have licences that it can ship, and come in one version.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::support::{Run, project};

const PERMISSIVE: [&str; 8] = [
    "MIT",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "ISC",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
];

/// Each needs a reason.
const IN_TWO_VERSIONS: [&str; 1] = [
    // `ignore` has not moved to version 3.
    "walkdir",
];

/// Each crate's name, version and licence, for this platform.
fn crates() -> BTreeSet<[String; 3]> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(project(""))
        .args(["tree", "--frozen", "--edges=normal,build"]);
    let tree = cargo
        .args(["--prefix=none", "--no-dedupe", "--format={p}|{l}"])
        .run()
        .ok()
        .stdout();
    let parse = |line: &str| {
        let (package, licence) = line.split_once('|').unwrap();
        let mut words = package.split(' ');
        [words.next().unwrap(), words.next().unwrap(), licence].map(String::from)
    };
    tree.lines().map(parse).collect()
}

/// For an SPDX expression whose choices are not nested in one another.
fn is_permissive(licence: &str) -> bool {
    licence.split(" AND ").all(|part| {
        let choices = part.trim_matches(['(', ')']).replace('/', " OR ");
        choices
            .split(" OR ")
            .any(|choice| PERMISSIVE.contains(&choice.trim()))
    })
}

#[test]
fn every_licence_is_permissive() {
    assert!(is_permissive("GPL-3.0 OR MIT") && !is_permissive("(MIT OR ISC) AND GPL-3.0"));
    let crates = crates();
    let others = Vec::from_iter(
        crates
            .iter()
            .filter(|[.., licence]| !is_permissive(licence)),
    );
    assert!(crates.len() > 50 && others.is_empty(), "{others:?}");
}

#[test]
fn no_crate_comes_in_two_versions() {
    let mut versions = BTreeMap::<String, usize>::new();
    for [name, ..] in crates() {
        *versions.entry(name).or_default() += 1;
    }
    versions.retain(|_, count| *count > 1);
    assert_eq!(Vec::from_iter(versions.keys()), IN_TWO_VERSIONS);
}
