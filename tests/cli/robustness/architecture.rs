//! Holds the code to the module map in ARCHITECTURE.md.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::project;

/// Each module's row, from the table's lines: `| 3 | `name`, `name` | ... |`.
fn rows() -> BTreeMap<String, u32> {
    let page = fs::read_to_string(project("ARCHITECTURE.md")).unwrap();
    let line = Regex::new(r"(?m)^\| (\d+) \| ([^|]+) \|").unwrap();
    let modules = line.captures_iter(&page).flat_map(|found| {
        let row = found[1].parse().unwrap();
        Vec::from_iter(
            found[2]
                .split(", ")
                .map(|name| (name.trim_matches('`').to_owned(), row)),
        )
    });
    modules.collect()
}

/// The modules that `crate::` paths name, those in braces too.
fn modules_used(code: &str) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"crate::(?:([a-z0-9_]+)|\{([^;]*)\};)", r"\{[^{}]*\}"].map(|it| Regex::new(it).unwrap())
    });
    let [path, nested] = &*PATTERNS;
    let names = path.captures_iter(code).flat_map(|found| {
        let list = nested
            .replace_all(found.get(1).or(found.get(2)).unwrap().as_str(), "")
            .into_owned();
        Vec::from_iter(
            list.split(',')
                .map(|item| item.trim().split("::").next().unwrap().to_owned()),
        )
    });
    names.filter(|name| !name.is_empty()).collect()
}

fn sources() -> Vec<(String, String, String)> {
    let entries = walkdir::WalkDir::new(project("src"))
        .into_iter()
        .map(Result::unwrap);
    let files = entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            let path = entry
                .path()
                .strip_prefix(project("src"))
                .unwrap()
                .display()
                .to_string();
            let module = path.split(['/', '.']).next().unwrap().to_owned();
            (module, path, fs::read_to_string(entry.path()).unwrap())
        });
    files
        .filter(|(module, ..)| module != "lib" && module != "main")
        .collect()
}

#[test]
fn a_module_uses_only_lower_rows() {
    assert_eq!(
        modules_used("use crate::{a, b::{X, Y}};\ncrate::c::f()"),
        ["a", "b", "c"]
    );
    let rows = rows();
    let row = |module: &str| {
        *rows
            .get(module)
            .unwrap_or_else(|| panic!("ARCHITECTURE.md lacks {module}"))
    };
    for (module, path, code) in sources() {
        for used in modules_used(&code)
            .into_iter()
            .filter(|used| *used != module)
        {
            assert!(row(&used) < row(&module), "{path} uses {used}");
        }
    }
}

#[test]
fn the_audit_has_no_way_to_decrypt() {
    for (_, path, code) in sources().into_iter().filter(|(module, ..)| {
        ["audit", "access", "compile", "project", "hiera"].contains(&module.as_str())
    }) {
        let used = modules_used(&code);
        assert!(
            !used.iter().any(|used| used == "keys") && !code.contains("PrivateKey::parse"),
            "{path}"
        );
    }
}

#[test]
fn only_the_yaml_wrapper_may_be_unsafe() {
    let allowing = sources()
        .into_iter()
        .filter(|(.., code)| code.contains("unsafe_code"))
        .map(|(_, path, _)| path);
    assert_eq!(Vec::from_iter(allowing), ["yaml/events.rs"]);
}

/// The files whose code, apart from their unit tests, holds one of some texts.
fn files_with(texts: &[&str]) -> Vec<String> {
    let holds = |code: &str| {
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        texts.iter().any(|text| code.contains(text))
    };
    let files = sources().into_iter().filter(|(.., code)| holds(code));
    files.map(|(_, path, _)| path).collect()
}

#[test]
fn calls_that_differ_by_platform_are_in_sys() {
    let mut files = files_with(&[
        "std::os::",
        "os::unix",
        "rustix",
        "signal_hook",
        "target_os",
        "cfg(unix",
    ]);
    assert!(files.iter().any(|path| path == "sys/signals.rs"));
    files.retain(|path| !path.starts_with("sys/"));
    assert_eq!(files, [""; 0]);
}

#[test]
fn help_is_a_field_of_an_error_and_not_a_part_of_its_text() {
    assert_eq!(files_with(&["\\nhelp: "]), ["base/diagnostic.rs"]);
}
