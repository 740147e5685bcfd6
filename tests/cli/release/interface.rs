//! The first release's flags, JSON fields and exit codes hold. Add to these tables; remove nothing.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::fixtures::released::{NEW_KEY, OLD_KEY, changed_repo};
use crate::support::{Sandbox, project};

const FLAGS_OF_ALL: &str = "-n pkcs7 --encrypt-method=pkcs7 -v --verbose -t --trace -q --quiet \
    --no-verbose --no-trace --no-quiet --pkcs7-private-key=a --pkcs7-public-key=a \
    --pkcs7-private-key-env-var=A --pkcs7-public-key-env-var=A --pkcs7-b64-private-key-env-var=A \
    --pkcs7-b64-public-key-env-var=A --pkcs7-keysize=2048 --pkcs7-subject=/CN=a \
    --pkcs7-digest=SHA256 --gpg-gnupghome=a --gpg-always-trust --no-gpg-always-trust \
    --gpg-recipients=a --gpg-recipients-file=a";

/// A command, and its own flags. A value follows `=`.
const FLAGS: [(&str, &str); 20] = [
    ("createkeys", ""),
    (
        "encrypt",
        "-p --password --no-password --string=a -f=a --file=a --stdin --no-stdin -e=a --eyaml=a \
      -o=block --output=string --output=examples -l=a --label=a --literal --base64",
    ),
    (
        "decrypt",
        "-s=a --string=a -f=a --file=a --stdin --no-stdin -e=a --eyaml=a --skip-method=a",
    ),
    (
        "edit",
        "--no-preamble --preamble -d --no-decrypt --decrypt --resume=a",
    ),
    ("get", "--format=yaml --format=json"),
    (
        "set",
        "-p --password --string=a -f=a --file=a --stdin --generate --generate=20 --literal --base64",
    ),
    ("unset", ""),
    (
        "diff",
        "--cached --staged --check --format=text --format=json --format=markdown",
    ),
    ("git install", ""),
    ("git textconv", ""),
    ("git merge", ""),
    (
        "leak",
        "--key=a --deployed=a --reflog --format=text --format=json --format=markdown",
    ),
    (
        "audit",
        "--hiera-config=a --global-config=a --node=a --extension=pp_role=a --format=text \
      --format=json --format=sarif --format=html --fail-on=error --fail-on=warning --fail-on=note \
      --no-ignores --patch --explain=autosign",
    ),
    (
        "lookup",
        "--node=a --facts=a --extension=pp_role=a --environment=a --merge=first --merge=unique \
      --merge=hash --merge=deep --knock-out-prefix=a --sort-merged-arrays --merge-hash-arrays \
      --explain --render-as=yaml --render-as=json --render-as=s --unwrap --no-decrypt --repo=a \
      --hiera-config=a --global-config=a",
    ),
    (
        "recrypt",
        "-d=gpg --change-encryption=pkcs7 --dry-run --jobs=1 --skip-method=a",
    ),
    (
        "rotate",
        "--to=a --server-dir=a --exclude=a --hiera-config=a --global-config=a --dry-run \
      --jobs=1 --skip-method=a",
    ),
    ("verify", "--format=text --format=json"),
    ("version", ""),
    ("completions", "bash zsh fish"),
    ("man", "--out-dir=a"),
];

/// The parser reaches `--help` only if it takes all that comes before.
#[test]
fn every_flag_is_still_taken() {
    let sandbox = Sandbox::new();
    let help_after = |command: &str, flags: &str| {
        let line = format!("{command} {flags} --help");
        sandbox.run(&Vec::from_iter(line.split_whitespace()))
    };
    help_after("get", "--format=xml").exits(2);
    for (command, own) in FLAGS {
        let (long, short): (Vec<_>, Vec<_>) = FLAGS_OF_ALL
            .split(' ')
            .partition(|flag| flag.starts_with("--"));
        let common = [long.join(" "), short.join(" ")];
        for flags in own
            .split_whitespace()
            .chain(common.iter().map(String::as_str))
        {
            help_after(command, flags).ok().prints("Usage:");
        }
    }
}

/// Each field's path and type, such as `/findings/*/line number`.
fn fields(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                fields(item, &format!("{path}/*"), found);
            }
            "list"
        }
        Value::Object(map) => {
            for (name, item) in map {
                fields(item, &format!("{path}/{name}"), found);
            }
            "object"
        }
    };
    found.insert(format!("{path} {kind}"));
}

#[test]
fn every_json_field_keeps_its_name_and_type() {
    let repo = changed_repo();
    for (name, line) in [
        ("diff", "diff --format=json"),
        (
            "leak",
            "leak --key=../old/private_key.pkcs7.pem --format=json",
        ),
        ("audit", "audit --format=json"),
        ("sarif", "audit --format=sarif"),
        (
            "verify",
            "verify --format=json --pkcs7-public-key=../new/public_key.pkcs7.pem",
        ),
    ] {
        let stored = std::fs::read(project(&format!("tests/released/json/{name}.json"))).unwrap();
        let stored: Value = serde_json::from_slice(&stored).unwrap();
        let today = repo
            .run(&Vec::from_iter(line.split(' ').chain([OLD_KEY])))
            .json();
        assert_eq!(today["schema_version"], stored["schema_version"]);
        let [promised, given] = [&stored, &today].map(|report| {
            let mut found = BTreeSet::new();
            fields(report, "", &mut found);
            found
        });
        // GitHub shows a suppressed result as an open alert, so SARIF now leaves such results out.
        let is_promised = |field: &&String| !field.contains("/suppressions");
        let lost = Vec::from_iter(promised.difference(&given).filter(is_promised));
        assert!(
            promised.len() > 5 && lost.is_empty(),
            "{line} lost {lost:#?}"
        );
    }
}

#[test]
fn every_exit_code_keeps_its_meaning() {
    let repo = changed_repo();
    for (code, line) in [
        (0, "get data/roles/db.eyaml $OLD"),
        (1, "get data/roles/db.eyaml $NEW"),
        (1, "get data/roles/db.eyaml absent $OLD"),
        (1, "decrypt -f absent $OLD"),
        (2, "decrypt"),
        (2, "no-such-command"),
        (0, "verify"),
        (1, "verify --pkcs7-public-key=../new/public_key.pkcs7.pem"),
        (2, "verify absent"),
        (0, "diff"),
        (0, "diff --check $OLD -- data/nodes"),
        (1, "diff --check $OLD"),
        (2, "diff --check absent"),
        (0, "leak --key=../new/private_key.pkcs7.pem"),
        (1, "leak --key=../old/private_key.pkcs7.pem"),
        (2, "leak --key=absent"),
        (1, "audit"),
        (2, "audit absent"),
        (0, "audit --explain=autosign"),
        (0, "lookup db::port --node=a"),
        (1, "lookup absent --node=a"),
        (1, "recrypt data $NEW"),
        (0, "rotate --to=../new --dry-run $OLD"),
        (0, "version"),
        (0, "--version"),
    ] {
        let line = line.replace("$OLD", OLD_KEY).replace("$NEW", NEW_KEY);
        repo.run(&Vec::from_iter(line.split(' '))).exits(code);
    }
}
