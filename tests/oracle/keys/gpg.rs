//! `ENC[GPG,...]`, with the real gpg.

use crate::support::{GpgHome, Run, Sandbox, mask, token};

const RECIPIENTS: &str = "data/hiera-eyaml-gpg.recipients";

#[test]
fn every_command_handles_gpg_and_gpg_reads_the_result() {
    let sandbox = Sandbox::new();
    let gpg = GpgHome::new(&sandbox, &["ops@example.com", "dev@example.com"]);
    sandbox.write(RECIPIENTS, "# the servers\r\nops@example.com\r\n\r\n");
    sandbox
        .run(&["set", "data/roles/db.eyaml", "a", "-s", "one"])
        .ok();
    sandbox
        .edit(
            "data/roles/db.eyaml",
            "sed -i.bak 's/GPG\\[one/GPG[two/' \"$1\"; echo 'b: DEC::GPG[new]!' >> \"$1\"",
        )
        .run()
        .ok();
    sandbox.run(&["recrypt", "data"]).ok().says("2 values");
    let file = sandbox.read("data/roles/db.eyaml");
    assert_eq!(sandbox.decrypt(&file), "---\na: two\nb: new\n");
    assert_eq!(gpg.decrypt(file.lines().last().unwrap()), "new");
    sandbox
        .run(&["set", "data/roles/db.eyaml", "b", "-s", "new"])
        .ok()
        .says("nothing changed");

    let encrypt = ["encrypt", "-n", "gpg", "-s", "x", "-o", "string"];
    sandbox
        .run(&encrypt)
        .exits(1)
        .says("found no GPG recipients");
    sandbox.write("data/secret", "x");
    sandbox
        .run(&["encrypt", "-n", "gpg", "-f", "data/secret"])
        .ok();
    sandbox.write(
        "hiera.yaml",
        "version: 5\nhierarchy: [{name: a, glob: '**/*.eyaml', lookup_key: eyaml_lookup_key}]\n",
    );
    sandbox.run(&encrypt).ok().prints("ENC[GPG,");
    let token = sandbox
        .eyaml(&encrypt)
        .args(["--gpg-recipients", "ops@example.com, dev@example.com"])
        .run()
        .ok()
        .stdout();
    assert_eq!(gpg.decrypt(&token), "x");
    assert_eq!(
        sandbox
            .run(&["decrypt", "-n", "gpg", "-s", &token.replace("GPG,", "")])
            .ok()
            .stdout(),
        "x"
    );
    sandbox
        .eyaml(&encrypt)
        .args(["--gpg-recipients", "nobody@example.com"])
        .run()
        .exits(1)
        .says("nobody@example.com");
}

#[test]
fn recrypt_keeps_each_method_or_migrates_both_ways() {
    let sandbox = Sandbox::with_keys();
    let gpg = GpgHome::new(&sandbox, &["ops@example.com"]);
    sandbox.write(RECIPIENTS, "ops@example.com\n");
    let original = format!(
        "a: {}\nb: '{}'\n",
        token("one"),
        gpg.token(&["ops@example.com"], "two")
    );
    sandbox.write("data/f.eyaml", &original);
    for (flags, gpg_values) in [
        (&["-n", "gpg"][..], 1),
        (&["-d", "gpg"], 2),
        (&["-d", "pkcs7"], 0),
    ] {
        sandbox.eyaml(&["recrypt", "data"]).args(flags).run().ok();
        let file = sandbox.read("data/f.eyaml");
        assert_eq!(
            (mask(&file), file.matches("ENC[GPG,").count()),
            (mask(&original), gpg_values)
        );
        assert_eq!(sandbox.decrypt(&file), "a: one\nb: 'two'\n");
    }
}

#[test]
fn verify_compares_recipients_without_decrypting() {
    let sandbox = Sandbox::new();
    let gpg = GpgHome::new(&sandbox, &["ops@example.com", "gone@example.com"]);
    let values = [
        &["ops@example.com"][..],
        &["ops@example.com", "gone@example.com"],
        &["gone@example.com"],
    ]
    .map(|to| gpg.token(to, "x"));
    std::fs::remove_dir_all(sandbox.path("../home/.gnupg/private-keys-v1.d")).unwrap();
    sandbox.write(RECIPIENTS, "ops@example.com\n");
    sandbox.write("data/f.eyaml", format!("good: {}\n", values[0]));
    sandbox
        .run(&["verify"])
        .ok()
        .prints("1 for the right key")
        .prints("can be read by ops@example.com (key ");
    sandbox
        .run(&["get", "data/f.eyaml"])
        .exits(1)
        .says("no secret key");

    sandbox.write(
        "data/g.eyaml",
        format!(
            "wide: {}\nwrong: {}\ncut: {}]\n",
            values[1],
            values[2],
            &values[0][..170]
        ),
    );
    let output = sandbox.run(&["verify"]).exits(1).prints("3 failed");
    output
        .prints("gone@example.com (key")
        .prints("ops@example.com cannot read it")
        .prints("(cut): the ciphertext is damaged");
    sandbox.write(RECIPIENTS, "ops@example.com\nstranger@example.com\n");
    sandbox
        .run(&["verify", "data/f.eyaml"])
        .exits(2)
        .says("no public key for stranger@example.com");
}

#[test]
fn an_untrusted_key_needs_always_trust() {
    let (owner, sandbox) = (Sandbox::new(), Sandbox::new());
    let (_owners, _ours) = (
        GpgHome::new(&owner, &["ops@example.com"]),
        GpgHome::new(&sandbox, &[]),
    );
    let exported = owner.command("gpg").arg("--export").run().ok().stdout_bytes;
    sandbox
        .command("gpg")
        .args(["--batch", "--import"])
        .feed(exported)
        .ok();
    let encrypt = [
        "encrypt",
        "-n",
        "gpg",
        "-s",
        "x",
        "--gpg-recipients",
        "ops@example.com",
    ];
    sandbox.run(&encrypt).exits(1).says("--gpg-always-trust");
    sandbox.eyaml(&encrypt).arg("--gpg-always-trust").run().ok();
    sandbox.write("../home/.gnupg/gpg.conf", "trust-model always\n");
    sandbox.run(&encrypt).ok();
    sandbox.write("../home/.gnupg/gpg.conf", "");
    sandbox
        .eyaml(&encrypt)
        .env("HIERA_EYAML_GPG_GNUPGHOME", owner.path("../home/.gnupg"))
        .args(["--gpg-gnupghome", "nowhere"])
        .run()
        .ok();
}

#[test]
fn a_gnupg_home_that_came_with_the_clone_is_not_used() {
    let sandbox = Sandbox::new();
    sandbox.script("../bin/gpg", "echo \"$@\" >> \"$HOME/arguments\"; exit 2");
    sandbox.write("theirs/gpg.conf", "");
    sandbox.write(".eyaml/config.yaml", "gpg_gnupghome: theirs\n");
    let options = format!(
        "{{gpg_gnupghome: '{}', gpg_recipients: a}}",
        sandbox.path("theirs").display()
    );
    sandbox.write("hiera.yaml", format!("version: 5\nhierarchy:\n- {{name: a, path: f.eyaml, lookup_key: eyaml_lookup_key, options: {options}}}\n"));
    sandbox
        .eyaml(&["set", "data/f.eyaml", "a", "-s", "x"])
        .env("PATH", sandbox.path("../bin"))
        .run()
        .exits(1)
        .says("ignoring gpg_gnupghome");
    assert!(!sandbox.read("../home/arguments").contains("theirs"));
}

#[test]
fn no_line_of_gpg_conf_changes_what_is_stored() {
    let sandbox = Sandbox::new();
    let gpg = GpgHome::new(&sandbox, &["ops@example.com", "other@example.com"]);
    sandbox.write(RECIPIENTS, "ops@example.com\n");
    sandbox.run(&["set", "data/f.eyaml", "a", "-s", "one"]).ok();
    for line in [
        "encrypt-to other@example.com",
        "group ops@example.com=other@example.com",
        "throw-keyids",
        "armor",
        "no-literal",
        "dry-run",
        "max-output 1",
        "unwrap",
        "list-only",
        "logger-fd 1",
        "logger-file /dev/stdout",
        "passphrase x\nlogger-fd 1",
        "status-fd 1",
        "log-file /dev/stdout",
    ] {
        sandbox.write("../home/.gnupg/gpg.conf", line);
        // It may refuse, as long as the value survives.
        sandbox.run(&["recrypt", "data"]).hides("one\n");
        sandbox.write("../home/.gnupg/gpg.conf", "");
        let file = sandbox.read("data/f.eyaml");
        assert_eq!(gpg.decrypt(file.trim_end()), "one", "{line}");
        sandbox.run(&["verify"]).ok().hides("other@example.com");
    }
}

#[test]
fn a_passphrase_in_gpg_conf_opens_a_key_whatever_else_is_there() {
    let sandbox = Sandbox::new();
    let gpg = GpgHome::new(&sandbox, &[]);
    let mut create = sandbox.command("gpg");
    create.args(["--batch", "--passphrase", "p \"w", "--quick-generate-key"]);
    create
        .args(["ops@example.com", "future-default"])
        .run()
        .ok();
    let token = gpg.token(&["ops@example.com"], "one");
    sandbox.write("f.eyaml", format!("a: {token}\n"));
    sandbox.write("../home/.gnupg/gpg.conf-2", "logger-fd 1\n");
    for more in ["", "debug-level guru", "log-file gpg.log"] {
        let conf = format!("pinentry-mode loopback\npassphrase p \"w\n{more}\n");
        sandbox.write("../home/.gnupg/gpg.conf", conf);
        assert_eq!(sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout(), "one");
        // `debug-level` would leave the secret in a file here.
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1, "{more}");
    }
    sandbox.write("passphrase", "p \"w\n");
    let conf = "pinentry-mode loopback\npassphrase-file passphrase\npassphrase stale\n";
    sandbox.write("../home/.gnupg/gpg.conf", conf);
    let mut forget = sandbox.command("gpgconf");
    forget.args(["--reload", "gpg-agent"]).run().ok();
    assert_eq!(sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout(), "one");
}

#[test]
fn a_message_that_is_not_for_the_recipients_is_never_stored() {
    let sandbox = Sandbox::new();
    let _gpg = GpgHome::new(&sandbox, &["ops@example.com", "other@example.com"]);
    sandbox.write(RECIPIENTS, "ops@example.com\n");
    let path = std::env::var("PATH").unwrap();
    for instead in [
        "true",
        "gpg -r other@example.com \"$@\"",
        "gpg \"$@\" | head -c 120",
    ] {
        let body =
            format!("PATH='{path}'\ncase $* in *--encrypt) {instead};; *) gpg \"$@\";; esac");
        sandbox.script("../bin/gpg", &body);
        let mut set = sandbox.eyaml(&["set", "data/f.eyaml", "a", "-s", "x"]);
        let output = set.env("PATH", sandbox.path("../bin")).run();
        output
            .exits(1)
            .says("not a message for just the listed recipients");
        assert!(!sandbox.path("data/f.eyaml").exists());
    }
}

#[test]
fn recipients_in_the_users_config_give_way_to_the_repositorys() {
    let sandbox = Sandbox::new();
    let _gpg = GpgHome::new(&sandbox, &["ops@example.com", "other@example.com"]);
    sandbox.write(RECIPIENTS, "ops@example.com\n");
    sandbox.write(
        "../home/.eyaml/config.yaml",
        "gpg_recipients: other@example.com\n",
    );
    let set = sandbox.run(&["set", "data/f.eyaml", "a", "-s", "x"]);
    set.ok().says("using the GPG recipients in");
    std::fs::remove_file(sandbox.path("../home/.eyaml/config.yaml")).unwrap();
    sandbox.run(&["verify"]).ok().hides("other@example.com");
}

#[test]
fn the_advice_of_verify_does_not_follow_a_stale_list_in_the_config() {
    let sandbox = Sandbox::new();
    let _gpg = GpgHome::new(
        &sandbox,
        &["ops@example.com", "new@example.com", "gone@example.com"],
    );
    sandbox.write(RECIPIENTS, "ops@example.com\n");
    sandbox.run(&["set", "data/f.eyaml", "a", "-s", "one"]).ok();
    sandbox.write(RECIPIENTS, "ops@example.com\nnew@example.com\n");
    sandbox.write(
        "../home/.eyaml/config.yaml",
        "gpg_recipients: gone@example.com\n",
    );
    let advice = sandbox.run(&["verify", "data"]).exits(1).stdout();
    let command = advice
        .split('`')
        .nth(1)
        .unwrap()
        .replace("FILE", "data/f.eyaml");
    sandbox
        .shell(&format!("{command}; eyaml verify data"))
        .ok()
        .hides("gone@");
}
