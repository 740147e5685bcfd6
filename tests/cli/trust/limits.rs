//! Manifests and hierarchies built to exhaust the audit. Each must end, and fail closed.

use crate::support::fixtures::control_repo::Layout;

fn trust_of_role(site: String) -> String {
    let mut layout = Layout::from_yaml("{levels: ['r/%{role}.eyaml'], secrets: [r/db.eyaml]}");
    layout.site = Some(site);
    let repo = layout.audit("hostile");
    repo.list("levels")[0]["trust"].as_str().unwrap().to_owned()
}

/// `$v0 = first`, then each variable made from the one before, then `$role`.
fn chain(first: &str, step: &str, length: usize) -> String {
    let line = |at: usize| format!("$v{} = {}\n", at + 1, step.replace('@', &format!("$v{at}")));
    let lines: String = (0..length).map(line).collect();
    format!("$v0 = {first}\n{lines}$role = $v{length}\n")
}

#[test]
fn values_that_double_or_nest_on_each_line_stay_small() {
    for step in [
        "\"@@\"",
        "[@, @]",
        "@ ? { 'a' => \"@-\", default => \"-@\" }",
        "pick(@, @).downcase",
    ] {
        assert_eq!(
            trust_of_role(chain("$facts['a']", step, 24)),
            "untrusted",
            "{step}"
        );
        assert_ne!(
            trust_of_role(chain("$facts['a']", step, 3000)),
            "trusted",
            "{step}"
        );
        assert_ne!(
            trust_of_role(chain("'a'", step, 3000)),
            "untrusted",
            "{step}"
        );
    }
}

#[test]
fn recursion_in_code_is_unknown() {
    let site = "function f($x) { \"${f($x)}${f($x)}\" }\n$role = f('a')";
    assert_eq!(trust_of_role(site.into()), "unknown");
    let site = "type A = Variant[A, A]\n$role = $facts['a'] ? { A => 'db', default => 'web' }";
    assert_eq!(trust_of_role(site.into()), "untrusted");
}

#[test]
fn nesting_past_the_limit_is_unknown() {
    let nested = |depth| {
        format!(
            "{}$role = 'a'{}",
            "if $facts['a'] { ".repeat(depth),
            " }".repeat(depth)
        )
    };
    assert_eq!(trust_of_role(nested(60)), "untrusted");
    assert_eq!(trust_of_role(nested(5000)), "unknown");
    let sum = format!("$role = $facts['a']{}", " + 1".repeat(250));
    assert_ne!(trust_of_role(sum), "trusted");
}

#[test]
fn thousands_of_branches_and_node_blocks_are_traced() {
    let arms: String = (0..3000)
        .map(|at| format!("'h{at}': {{ $role = 'r{at}' }}\n"))
        .collect();
    let site = format!("case $facts['h'] {{ {arms} default: {{ $role = 'db' }} }}");
    assert_eq!(trust_of_role(site), "untrusted");
    let blocks: String = (0..3000)
        .map(|at| format!("node 'h{at}' {{ $role = 'r{at}' include a }}\n"))
        .collect();
    assert_eq!(trust_of_role(blocks.clone()), "trusted");
    assert_eq!(trust_of_role(blocks + "node 'last' { }"), "untrusted");
}

#[test]
fn a_path_of_many_variables_is_searched() {
    let path: String = (0..500).map(|at| format!("%{{v{at}}}/")).collect();
    let layout = Layout::from_yaml(&format!(
        "{{levels: ['{path}a.eyaml'], secrets: [b/a.eyaml]}}"
    ));
    let repo = layout.audit("many variables");
    assert!(
        repo.fires("spoofable-level")
            || repo.fires("path-traversal")
            || repo.fires("undecided-level")
    );
}

#[test]
fn text_that_has_no_bearing_on_a_level_is_not_worked_out() {
    let copies: String = (0..2000)
        .map(|at| format!("$v{at} = \"${{big}}{at}\"\n"))
        .collect();
    let site = format!("$big = '{}'\n{copies}$role = 'a'", "x".repeat(50_000));
    assert_eq!(trust_of_role(site), "trusted");
}
