//! What `eyaml lookup` shows, beyond the values that `generated` compares with Puppet's.

use serde_json::json;

use crate::support::fixtures::lookup::lookup;
use crate::support::fixtures::review::{HIERARCHY, NODE_FILE, clean_with};
use crate::support::{Run, Sandbox, private_key, token};

fn with_node_data(content: &str) -> Sandbox {
    clean_with(&[(NODE_FILE, content)])
}

#[test]
fn with_no_key_it_says_which_secret_would_be_delivered() {
    let sandbox = with_node_data("pw: @ENC\nurl: \"db://app:%{lookup('pw')}@db\"\n");
    let output = lookup(&sandbox, "url", &["--render-as", "s"]).ok();
    assert_eq!(
        output.stdout(),
        format!("db://app:<encrypted {NODE_FILE}:1>@db\n")
    );
    output.says("(pw), decrypted by level \"Nodes\"");

    sandbox.copy_keys("eyaml5", "keys");
    lookup(&sandbox, "url", &[])
        .ok()
        .prints("db://app:opened@db");
    lookup(&sandbox, "url", &["--no-decrypt"])
        .ok()
        .hides("opened");
    let other = private_key("eyaml3");
    lookup(&sandbox, "url", &["--pkcs7-private-key", &other])
        .exits(1)
        .says("db1.eyaml:1 (pw): wrong key");
}

#[test]
fn a_key_path_with_a_variable_is_filled_in_for_the_node() {
    let path = private_key("%{trusted.extensions.pair}");
    let config = HIERARCHY.replace("/etc/eyaml/private.pem", &format!("'{path}'"));
    let sandbox = clean_with(&[("hiera.yaml", &config)]);
    lookup(
        &sandbox,
        "db::password",
        &["--unwrap", "--extension", "pair=eyaml5"],
    )
    .ok()
    .prints("opened");
}

#[test]
fn a_sensitive_value_is_redacted_until_it_is_unwrapped() {
    let sandbox = clean_with(&[]);
    sandbox.copy_keys("eyaml5", "keys");
    lookup(&sandbox, "db::password", &[])
        .ok()
        .prints("Sensitive [value redacted]")
        .says("--unwrap")
        .hides("opened");
    assert_eq!(
        lookup(&sandbox, "db::password", &["--unwrap"])
            .ok()
            .stdout(),
        "--- opened\n"
    );
}

#[test]
fn the_explanation_shows_each_path_and_the_winner() {
    let sandbox = clean_with(&[
        ("data/common.yaml", "a: \"%{alias('b')}\"\n"),
        (NODE_FILE, "b: 1\n"),
    ]);
    let expected = "\
Looking up \"a\" (merge: first)
  Layer: environment (hiera.yaml)
    Level \"Nodes\" (eyaml)
      data/nodes/db1.eyaml: no such key
    Level \"Common\" (yaml)
      data/common.yaml: found
        Looking up \"b\" (merge: first)
          Layer: environment (hiera.yaml)
            Level \"Nodes\" (eyaml)
              data/nodes/db1.eyaml: found
          Answered by data/nodes/db1.eyaml (level \"Nodes\")
  Answered by data/common.yaml (level \"Common\")
--- 1
";
    assert_eq!(
        lookup(&sandbox, "a", &["--explain"]).ok().stdout(),
        expected
    );
    let output = sandbox
        .run(&["lookup", "b", "--node", "web1", "--explain"])
        .exits(1);
    output
        .prints("data/nodes/web1.eyaml: no such file")
        .says("no level has a value for `b`");
}

#[test]
fn facts_never_stand_in_for_the_certificate() {
    let sandbox = clean_with(&[(
        "data/common.yaml",
        "who: '%{trusted.certname} %{trusted.extensions.pp_role} %{environment}'",
    )]);
    let facts = json!({"clientcert": "x", "environment": "x", "trusted": {"certname": "x", "extensions": {"pp_role": "x"}}});
    sandbox.write("facts.json", facts.to_string());
    let output = lookup(
        &sandbox,
        "who",
        &["--facts", "facts.json", "--environment", "test"],
    );
    assert_eq!(output.ok().stdout(), "--- db1  test\n");
}

#[test]
fn facts_are_read_however_they_were_saved() {
    let sandbox = with_node_data("role: '%{facts.role}'");
    let utf16 = Vec::from_iter(
        "\u{feff}{\"role\": \"é\"}\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for facts in [
        "\u{feff}---\r\nrole: é\r\nbuilt: 2031-01-31\r\n".as_bytes(),
        "{\n\t\"role\": \"\\u00e9\", \"mood\": \"\\ud83d\\ude00\"\n}".as_bytes(),
        "--- !ruby/object:Puppet::Node::Facts\nname: db1\nvalues: {role: é}\n".as_bytes(),
        &utf16,
    ] {
        let output = sandbox
            .eyaml(&["lookup", "role", "--node", "db1", "--facts", "-"])
            .feed(facts);
        assert_eq!(output.ok().stdout(), "--- é\n");
    }
    sandbox.write("facts.txt", "role => db\n");
    lookup(&sandbox, "role", &["--facts", "facts.txt"])
        .exits(1)
        .says("facts.txt does not hold a map");
}

#[test]
fn no_message_repeats_part_of_a_password() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("hiera.yaml", HIERARCHY);
    for password in [
        "a%{hunter2}b",
        "a%{hunter2('x')}",
        "a%{hunter2..}",
        "%{lookup('hunter2.')}",
    ] {
        sandbox.write(NODE_FILE, format!("pw: {}", token(password)));
        let output = lookup(&sandbox, "pw", &["--trace"]);
        assert!(
            output.stderr.contains("warning") || output.code == Some(1),
            "{output}"
        );
        output.hides("hunter2");
    }
}

#[test]
fn a_broken_file_or_an_unread_backend_is_named() {
    lookup(&with_node_data("a: 1\nb: 2031-01-31\n"), "a", &[])
        .exits(1)
        .says("db1.eyaml:2: Puppet refuses");
    lookup(&with_node_data("\u{feff}a: 1\nb: 2\n"), "b", &[])
        .ok()
        .says("byte-order mark");
    let config = HIERARCHY.replace("eyaml_lookup_key", "vault_lookup");
    let sandbox = clean_with(&[("hiera.yaml", &config), ("data/common.yaml", "a: 1")]);
    lookup(&sandbox, "a", &[])
        .ok()
        .says("level \"Nodes\" was skipped");
}

#[test]
fn runaway_lookups_stop_at_a_named_limit() {
    let chain = |length: usize, link: &dyn Fn(usize) -> String, end: &str| {
        let links = (0..length).map(|at| format!("k{at}: {}\n", link(at + 1)));
        with_node_data(&format!("{}k{length}: {end}\n", String::from_iter(links)))
    };
    let plain = |next| format!("\"%{{lookup('k{next}')}}\"");
    lookup(&chain(90, &plain, "end"), "k0", &[])
        .ok()
        .prints("end");
    lookup(&chain(5000, &plain, "end"), "k0", &[])
        .exits(1)
        .says("limit of 100 keys");
    let nested = |next| format!("[[[[\"%{{alias('k{next}')}}\"]]]]");
    lookup(&chain(90, &nested, "end"), "k0", &[])
        .exits(1)
        .says("256 levels");
    let doubling = |next| format!("\"%{{lookup('k{next}')}}%{{lookup('k{next}')}}\"");
    lookup(&chain(60, &doubling, &"x".repeat(100_000)), "k0", &[])
        .exits(1)
        .says("builds more than the limit");
    lookup(&chain(1, &plain, &plain(0)), "k0", &[])
        .exits(1)
        .says("in terms of itself");
}

fn with_zones(site: &str, more: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let config = "version: 5\nhierarchy:\n  - {name: zone, paths: ['%{zone}.yaml', common.yaml]}\n";
    sandbox.write("hiera.yaml", config);
    sandbox.write("data/common.yaml", "k: common\n");
    sandbox.write("data/pci.yaml", "k: pci\n");
    sandbox.write("manifests/site.pp", site);
    for (path, text) in more {
        sandbox.write(path, text);
    }
    sandbox
}

#[test]
fn the_scope_is_that_of_the_code_which_asks() {
    let module = [
        (
            "installed/db/manifests/init.pp",
            "class db { db::user { 'pci': } }",
        ),
        (
            "installed/db/manifests/user.pp",
            "define db::user { $zone = $title\n lookup('k') }",
        ),
    ];
    let sandbox = with_zones("$zone = 'office'\ninclude db\n", &module);
    let output = lookup(&sandbox, "k", &["--modulepath", "installed"]).ok();
    assert_eq!(
        (output.stdout().as_str(), output.stderr.as_str()),
        ("--- pci\n", "")
    );
    assert_eq!(lookup(&sandbox, "k", &[]).ok().stdout(), "--- common\n");

    sandbox.write(
        "manifests/site.pp",
        "$zone = 'office'\nlookup('k')\ninclude db\n",
    );
    lookup(&sandbox, "k", &["--modulepath", "installed"])
        .ok()
        .prints("common")
        .says("user.pp:2 asks with other variables");
}

#[test]
fn a_variable_that_cannot_be_worked_out_is_named_if_it_is_read() {
    let sandbox = with_zones(
        "$other = site::a()\n$zone = site::b()\n",
        &[("facts.yaml", "zone: pci")],
    );
    lookup(&sandbox, "k", &[])
        .ok()
        .says("cannot work out $zone, which manifests/site.pp:2 assigns")
        .hides("$other");
    lookup(&sandbox, "k", &["--facts", "facts.yaml"])
        .ok()
        .prints("pci")
        .hides("no catalog");
}

#[test]
fn a_guard_that_stops_the_catalog_is_named() {
    let site = "class guard { if $facts['site'] { fail('no') } }\ninclude guard\n$zone = 'pci'\n";
    let sandbox = with_zones(site, &[("facts.yaml", "site: x")]);
    lookup(&sandbox, "k", &[]).ok().hides("no catalog");
    lookup(&sandbox, "k", &["--facts", "facts.yaml"])
        .ok()
        .says("no catalog")
        .says("site.pp:1");
}

#[test]
fn an_inventory_gives_the_facts_and_the_classifiers_variables() {
    let sandbox = with_zones(
        "",
        &[
            (
                "enc/db1.yaml",
                "parameters: {zone: pci}\nenvironment: test\n",
            ),
            (
                "facts/db1.json",
                r#"{"name": "db1", "values": {"zone": "office", "site": "ams"}}"#,
            ),
        ],
    );
    sandbox.write(
        "data/pci.yaml",
        "k: '%{environment} %{facts.site} %{trusted.extensions.pp_role}'",
    );
    let flags = [
        "--inventory",
        "enc",
        "--inventory",
        "facts",
        "--render-as",
        "s",
    ];
    lookup(&sandbox, "k", &flags)
        .ok()
        .prints("test ams")
        .says("lacks this node's certificate");
    let more = [
        &flags[..],
        &["--extension", "pp_role=db", "--environment", "live"],
    ]
    .concat();
    lookup(&sandbox, "k", &more)
        .ok()
        .prints("live ams db")
        .hides("warning");
}

#[test]
fn what_only_puppet_8_or_the_server_refuses_is_a_warning() {
    for (data, warning) in [
        ("k: '%{nothing}'\n", "Puppet 8 fails instead"),
        ("- k\n", "Puppet 8 fails every lookup"),
        ("k:\tv\n", "pci.yaml:1"),
        (
            "k: '%{settings::vardir}'\n",
            "only the server knows `settings::vardir`",
        ),
    ] {
        let sandbox = with_zones("$zone = 'pci'", &[("data/pci.yaml", data)]);
        lookup(&sandbox, "k", &[]).ok().says(warning);
    }
}
