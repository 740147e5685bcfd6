//! Seeded random hierarchies, on which real Puppet judges the audit.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::oracle::confirm;
use crate::support::fixtures::control_repo::Layout;

const STARTS: &[&str] = &[
    "", "roles/", "roles/", "nodes/", "dc/", "missing/", "dc-", "dc/ams/",
];
const VARIABLES: &[&str] = &[
    "facts.kind",
    "facts.kind",
    "facts.os.name",
    "role",
    "::role",
    "zone",
    "trusted.certname",
    "trusted.extensions.pp_role",
];
const SEPARATORS: &[&str] = &["/", "-", "."];
const ENDS: &[&str] = &[
    ".eyaml",
    ".eyaml",
    ".eyaml",
    ".eyaml",
    ".yaml",
    "/main.eyaml",
    "-prod.eyaml",
];
const FILES: &[&str] = &[
    "roles/db.eyaml",
    "roles/web.yaml",
    "roles/db-prod.eyaml",
    "nodes/db1.example.com.eyaml",
    "dc/ams/main.eyaml",
    "dc/ams/db.eyaml",
    "dc-old/db.yaml",
    "top.eyaml",
];
const SITES: &[&str] = &[
    "",
    "$role = $trusted['extensions']['pp_role']",
    "$role = $facts['app']",
    "$role = $facts['app'] ? { /^d/ => 'db', default => 'none' }",
    "unless defined('$role') { $role = 'none' }",
    "node default { $role = 'none' }",
    "node default { $zone = \"${facts['app']}-prod\" }",
    "if $facts['app'] =~ Pattern[/^\\w+$/] { $role = $facts['app'] } else { $role = 'none' }",
    "$role = lookup('role', String, 'first', 'none')",
];

fn level() -> impl Strategy<Value = Value> {
    let variable = || select(VARIABLES).prop_map(|name| format!("%{{{name}}}"));
    let second = prop::option::weighted(0.3, (select(SEPARATORS), variable()));
    let parts = (select(STARTS), variable(), second, select(ENDS));
    (parts, 0..8).prop_map(|((start, first, second, end), kind)| {
        let second = second.map(|(separator, variable)| separator.to_owned() + &variable);
        let path = format!("{start}{first}{}{end}", second.unwrap_or_default());
        match kind {
            0 => json!({"path": path, "plain": true}),
            1 => json!({"glob": path}),
            2 => json!({"mapped_paths": ["tags", "zone", path]}),
            _ => json!(path),
        }
    })
}

fn layout() -> impl Strategy<Value = Layout> {
    let levels = prop::collection::vec(level(), 2..5);
    (levels, subsequence(FILES, 3..7), select(SITES)).prop_map(|(levels, secrets, site)| Layout {
        levels,
        secrets: secrets.into_iter().map(str::to_owned).collect(),
        site: Some(site.to_owned()),
        files: [("data/nodes/db2.yaml".into(), "role: db\n".into())].into(),
        ..Layout::default()
    })
}

/// `EYAML_HIERARCHIES` asks for a longer run.
#[test]
fn puppet_confirms_every_proof_and_finds_no_other() {
    let count = std::env::var("EYAML_HIERARCHIES").map_or(40, |count| count.parse().unwrap());
    let mut runner = TestRunner::deterministic();
    let audit = |_| {
        let layout = layout().new_tree(&mut runner).unwrap().current();
        layout.audit(&format!(
            "{} with {:?} and {:?}",
            json!(layout.levels),
            layout.site,
            layout.secrets
        ))
    };
    let repos: Vec<_> = (0..count).map(audit).collect();
    let tally = confirm(&repos.iter().collect::<Vec<_>>());
    assert!(
        tally.proofs > count / 2 && tally.successful_lies > count / 4,
        "{tally:?}"
    );
}
