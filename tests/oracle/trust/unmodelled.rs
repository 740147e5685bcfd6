//! Seeded code that passes a fact through constructs which the audit does not model, or barely.
//! Whenever real Puppet then leaks a secret, the audit must not say that the repository is safe.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::oracle::{compile, holds};
use crate::support::fixtures::control_repo::{ControlRepo, Layout};

/// Each gives the fact `choice`.
const SOURCES: &[&str] = &[
    "$facts['choice']",
    "$::choice",
    "getvar(['facts', 'choice'].join('.'))",
    "site::sent()",
    "inline_template('<%= scope.to_hash[\"choice\"] %>')",
    "inline_template('<%= instance_variable_get(\"@cho\" + \"ice\") %>')",
    "$facts.filter |$k, $v| { $k == 'choice' }.values[0]",
    "call('getvar', 'choice')",
];

/// Each gives back the text that stands in the place of `@@`.
const WRAPPERS: &[&str] = &[
    "site::pass(@@)",
    "site::around(@@) |$v| { $v }",
    "with(@@) |$v| { inline_template('<%= @v.chars.rotate(0).join %>') }",
    "with(@@) |$v| { inline_template('<% t = scope.lookupvar(\"v\") %><%= t %>') }",
    "with(@@) |$v| { template('site/pass.erb') }",
    "[@@].reduce('') |$all, $v| { [$all, $v].join }",
    "String(Binary(@@, '%s'), '%s')",
    "[@@, 1].tree_each({ 'include_containers' => false }).map |$v| { $v[1] }[0]",
    "Hash([@@, 1]).keys[0]",
    "[@@].slice(1)[0][0]",
    "Sensitive(@@).unwrap |$v| { $v }",
    "call('join', [@@])",
    "Deferred('join', [[@@]]).call",
    "[@@].group_by |$v| { $v }.keys[0]",
    "[@@].partition |$v| { true }[0][0]",
    "[@@].reverse_each.map |$v| { next($v) }[0]",
    "[@@].step(1).map |$v| { $v }[0]",
    "with(*[@@]) |*$v| { $v[0] }",
    "inline_epp('<%= $v %>', Hash(['v', @@]))",
    "max(@@, '')",
    "Timestamp(0).strftime('%Z').then |$zone_name| { @@ }",
];

const MODULE: [(&str, &str); 4] = [
    (
        "lib/puppet/functions/site/pass.rb",
        "Puppet::Functions.create_function(:'site::pass') { def pass(v) = v }",
    ),
    (
        "lib/puppet/functions/site/sent.rb",
        "Puppet::Functions.create_function(:'site::sent') { def sent = closure_scope.compiler.node.parameters['choice'] }",
    ),
    (
        "lib/puppet/functions/site/around.rb",
        "Puppet::Functions.create_function(:'site::around') { dispatch(:around) { param 'Any', :v; block_param 'Callable', :block }; def around(v, &block) = block.call(v) }",
    ),
    (
        "templates/pass.erb",
        "<% [@v].each do |t| %><%= t %><% end %>",
    ),
];

/// A layout in which `$x` leads to the secret of `pci.eyaml`, and the fact that makes it do so.
const USES: &[(&str, &str)] = &[
    (
        "{levels: ['z/%{x}.eyaml'], secrets: [z/pci.eyaml], site: 'notify { lookup(\"z_pci::key\", undef, undef, \"none\"): }'}",
        "pci",
    ),
    (
        "{levels: ['z/%{x}.eyaml'], secrets: [z/.keep, pci.eyaml], site: 'notify { lookup(\"pci::key\", undef, undef, \"none\"): }'}",
        "../pci",
    ),
    (
        "{site: 'class pci ($key) { } if $x == \"pci\" { include pci }'}",
        "pci",
    ),
    (
        "{site: 'class pci ($key) { } class lab { } include $x'}",
        "pci",
    ),
    (
        "{site: 'notify { lookup(\"${x}::key\", undef, undef, \"none\"): }'}",
        "pci",
    ),
    (
        "{site: '$all = { pci => lookup(\"pci::key\"), lab => none } notify { $all[$x]: }'}",
        "pci",
    ),
    (
        "{site: 'notify { inline_epp(\"up ${x}\"): }'}",
        "<%= lookup('pci::key') %>",
    ),
    (
        "{site: 'notify { lookup(motd): }', files: {data/all.yaml: 'motd: up %{x}'}}",
        "%{lookup('pci::key')}",
    ),
];

fn layout(described: &str, value: &str) -> Layout {
    let mut layout = Layout::from_yaml(described);
    if layout.levels.is_empty() {
        layout.levels = vec![
            json!("pci.eyaml"),
            json!({"path": "all.yaml", "plain": true}),
        ];
        layout.secrets = vec!["pci.eyaml".into()];
    }
    layout.site = layout.site.map(|rest| format!("$x = {value}\n{rest}\n"));
    let module = MODULE.map(|(path, text)| (format!("modules/site/{path}"), text.to_owned()));
    layout.files.extend(module);
    layout
}

/// `EYAML_HIERARCHIES` asks for a longer run.
#[test]
fn what_puppet_leaks_is_never_called_safe() {
    let count = std::env::var("EYAML_HIERARCHIES").map_or(120, |count| count.parse().unwrap());
    let wrappers = prop::collection::vec(select(WRAPPERS), 1..4);
    let strategy = (select(SOURCES), wrappers, select(USES));
    let mut runner = TestRunner::deterministic();
    let audit = |_| {
        let (source, wrappers, (described, lie)) =
            strategy.new_tree(&mut runner).unwrap().current();
        let wrap = |inner: String, wrapper: &&str| wrapper.replace("@@", &format!("({inner})"));
        let layout = layout(described, &wrappers.iter().fold(source.to_owned(), wrap));
        (layout.audit(&format!("{:?}", layout.site)), lie)
    };
    let repos: Vec<_> = (0..count).map(audit).collect();

    let job = |(repo, lie): &(ControlRepo, &str)| {
        let proofs = repo
            .list("exposures")
            .iter()
            .filter(|it| it["status"] == "delivered");
        let facts = [json!({"choice": "lab"}), json!({"choice": lie})].into_iter();
        let facts = facts.chain(proofs.map(|it| it["facts"].clone()));
        let attempt = |facts: Value| json!({"node": "web1.example.com", "extensions": {}, "facts": facts, "keys": []});
        json!({"root": repo.sandbox.path(""), "attempts": facts.map(attempt).collect::<Vec<_>>()})
    };
    let results = compile(&repos.iter().map(job).collect::<Vec<_>>());
    let mut leaks = 0;
    for ((repo, _), catalogs) in repos.iter().zip(results) {
        let secret = repo.plaintext(&repo.list("secrets")[0]);
        let [honest, lying, proofs @ ..] = &catalogs[..] else {
            panic!("{}: {catalogs:?}", repo.name);
        };
        if holds(lying, &secret) && !holds(honest, &secret) {
            leaks += 1;
            assert_ne!(repo.report["summary"]["verdict"], "safe", "{}", repo.name);
            // It must be the bound that objects, and not a file that no level reads.
            let about_lies = ["undecided-level", "template-injection"].map(|it| repo.fires(it));
            assert!(
                about_lies.contains(&true) || !repo.list("exposures").is_empty(),
                "{}",
                repo.name
            );
        }
        for proof in proofs {
            assert!(holds(proof, &secret), "{}: {proof}", repo.name);
        }
    }
    assert!(leaks > count * 3 / 4, "only {leaks} of {count} leak");
}
