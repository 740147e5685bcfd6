//! `eyaml access`, and the rules about where secrets go.

mod answers;
mod inventories;
mod rules;

use serde_json::{Value, json};

use crate::support::{Output, Sandbox, token};

const SITE: &str = "node default { include \"role::${trusted['extensions']['pp_role']}\" }\n";

/// Two roles, each with a secret and a class that uses it; a common secret; and an unused one.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(&[
        ("Nodes", "nodes/%{trusted.certname}.eyaml", "/etc/keys"),
        (
            "Roles",
            "roles/%{trusted.extensions.pp_role}.eyaml",
            "/etc/keys",
        ),
        ("Common", "common.eyaml", "/etc/keys"),
    ]);
    sandbox.write("manifests/site.pp", SITE);
    sandbox.write("environment.conf", "modulepath = site\n");
    for role in ["web", "db"] {
        secrets(
            &sandbox,
            &format!("roles/{role}"),
            &[&format!("role::{role}::password")],
        );
        let class = format!(
            "class role::{role} (String $password) {{\n  include role\n  \
             file {{ '/etc/{role}': content => Sensitive($password), mode => '0600' }}\n}}\n"
        );
        sandbox.write(&format!("site/role/manifests/{role}.pp"), class);
    }
    sandbox.write(
        "site/role/manifests/init.pp",
        "class role (String $root) { }\n",
    );
    secrets(&sandbox, "common", &["role::root", "old::token"]);
    sandbox
}

fn secrets(sandbox: &Sandbox, name: &str, keys: &[&str]) {
    let lines = keys
        .iter()
        .map(|key| format!("'{key}': {}\n", token("sesame")));
    sandbox.write(&format!("data/{name}.eyaml"), String::from_iter(lines));
}

/// Writes PuppetDB's export for nodes such as `web1`, whose role is the name without its digits.
fn export(sandbox: &Sandbox, names: impl IntoIterator<Item = impl AsRef<str>>) {
    let entry = |name: &str| {
        let role = name.trim_end_matches(|c: char| c.is_ascii_digit());
        json!({"certname": name, "facts": {"kernel": "Linux"}, "trusted": {"extensions": {"pp_role": role}}})
    };
    let entries = Value::from_iter(names.into_iter().map(|name| entry(name.as_ref())));
    sandbox.write("../puppetdb.json", entries.to_string());
}

fn access(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    sandbox.run(&[&["access", "--inventory", "../puppetdb.json"], arguments].concat())
}

/// Each grant as `node key how`.
fn grants(answer: &Value) -> Vec<String> {
    let line = |grant: &Value| {
        ["node", "key", "how"]
            .map(|name| grant[name].as_str().unwrap())
            .join(" ")
    };
    answer["grants"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}
