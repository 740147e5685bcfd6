//! Settings that are left over from another repository, another node, or before a rotation.

use crate::support::{PUBLIC, Sandbox, private_key, public_key, token_for};

fn repo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.simple_hierarchy("/etc/nowhere");
    sandbox.write("data/.keep", "");
    sandbox
}

fn put_public(sandbox: &Sandbox, pair: &str, path: &str) {
    sandbox.write(path, std::fs::read(public_key(pair)).unwrap());
}

fn configure(sandbox: &Sandbox, file: &str, pair: &str) {
    let (private, public) = (private_key(pair), public_key(pair));
    let config = format!("pkcs7_private_key: {private}\npkcs7_public_key: {public}\n");
    sandbox.write(file, config);
}

const USERS: &str = "../home/.eyaml/config.yaml";

#[test]
fn a_key_that_no_value_of_the_repository_is_under_is_refused() {
    let sandbox = repo();
    sandbox.write("data/a.eyaml", format!("a: {}\n", token_for("eyaml3", "x")));
    configure(&sandbox, USERS, "eyaml5");
    let before = sandbox.snapshot("");
    for file in ["data/a.eyaml", "data/new.eyaml"] {
        sandbox
            .run(&["set", file, "b", "-s", "x"])
            .exits(1)
            .says("not the one that the repository's values are under")
            .says("to keys/public_key.pkcs7.pem and commit it");
    }
    assert_eq!(sandbox.snapshot(""), before);

    // One stray value can still be replaced.
    let good = sandbox.write("data/b.eyaml", format!("a: {}\n", token_for("eyaml5", "x")));
    sandbox.run(&["set", "data/a.eyaml", "a", "-s", "x"]).ok();
    std::fs::remove_file(good).unwrap();

    configure(&sandbox, USERS, "eyaml3");
    let set = ["set", "data/new.eyaml", "b", "-s", "x"];
    sandbox.run(&set).exits(1);
    put_public(&sandbox, "eyaml5", &format!("keys/{PUBLIC}"));
    sandbox.run(&set).ok();
}

#[test]
fn another_nodes_key_is_refused() {
    let sandbox = Sandbox::new();
    let (path, folder) = ("%{trusted.certname}.eyaml", "/no/%{trusted.certname}");
    sandbox.hierarchy(&[("nodes", path, folder)]);
    put_public(&sandbox, "eyaml5", &format!("keys/db1/{PUBLIC}"));
    sandbox.write("data/db1.eyaml", "");
    let set = ["set", "data/db2.eyaml", "a", "-s", "x"];
    configure(&sandbox, USERS, "eyaml5");
    sandbox.run(&set).exits(1).says("that of data/db1.eyaml");
    configure(&sandbox, USERS, "eyaml3");
    sandbox.run(&set).ok();
}

#[test]
fn a_clones_config_has_no_say_in_another_clone() {
    let sandbox = repo();
    sandbox.write("../other/hiera.yaml", sandbox.read("hiera.yaml"));
    sandbox.write("../other/data/.keep", "");
    configure(&sandbox, ".eyaml/config.yaml", "eyaml5");
    let file = "../other/data/a.eyaml";
    let set = ["set", file, "a", "-s", "x"];
    sandbox.run(&set).exits(1).says("found no public key");
    put_public(&sandbox, "eyaml3", &format!("../other/keys/{PUBLIC}"));
    sandbox.run(&set).ok();
    let key = private_key("eyaml3");
    sandbox
        .run(&["get", file, "--pkcs7-private-key", &key])
        .ok();
}

#[test]
fn encrypt_notices_a_stale_key_in_the_usual_place() {
    let sandbox = repo();
    put_public(&sandbox, "eyaml5", &format!("keys/{PUBLIC}"));
    let encrypt = ["encrypt", "-s", "x", "-o", "string"];
    sandbox.run(&encrypt).ok().hides("warning");

    sandbox.simple_hierarchy("/etc/nowhere/2027");
    put_public(&sandbox, "eyaml3", &format!("keys/2027/{PUBLIC}"));
    sandbox.run(&encrypt).ok().says("is another key");

    sandbox.write("data/a.eyaml", "");
    put_public(&sandbox, "pkcs8", "pki/site.pem");
    let map = "keys: [{files: 'data/*', public_key: pki/site.pem}]";
    sandbox.write(".eyaml/repo.yaml", map);
    let (token, key) = (sandbox.run(&encrypt).ok().stdout(), private_key("pkcs8"));
    let decrypt = ["decrypt", "-s", &token, "--pkcs7-private-key", &key];
    sandbox.run(&decrypt).ok();
}

#[test]
fn an_old_private_key_beside_the_new_public_one_does_not_stop_a_write() {
    let sandbox = repo();
    sandbox.copy_keys("eyaml5", "keys");
    put_public(&sandbox, "openssl-req", &format!("keys/{PUBLIC}"));
    let set = ["set", "data/new.eyaml", "b", "-s", "x"];
    sandbox.run(&set).exits(1).says("does not belong");
    let value = token_for("openssl-req", "x");
    sandbox.write("data/a.eyaml", format!("a: {value}\n"));
    sandbox.run(&set).ok();
}

#[test]
fn a_flag_is_obeyed_though_the_files_own_key_is_at_hand() {
    let sandbox = crate::support::fixtures::recrypt::two_keys();
    let script = format!(
        "mkdir -p ~/.eyaml/keys; cp -r ../dev ~/.eyaml/keys
         eyaml set data/dev.eyaml b -s x --pkcs7-public-key ../prod/{PUBLIC}
         eyaml get data/dev.eyaml b $PROD"
    );
    sandbox
        .shell(&script)
        .ok()
        .says("the repository's is another key");
}
