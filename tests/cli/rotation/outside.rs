//! Data that a level reads outside the repository, and readers that are not `eyaml_lookup_key`.

use crate::support::fixtures::recrypt::two_keys;
use crate::support::{PRIVATE, Sandbox, token_for};

/// As [`two_keys`], with a further level under the key of `Dev`.
fn with_level(function: &str, path: &str) -> Sandbox {
    let sandbox = two_keys();
    let options = format!("{{pkcs7_private_key: /srv/dev/{PRIVATE}}}");
    let level =
        format!("{{name: More, lookup_key: {function}, path: '{path}', options: {options}}}");
    sandbox.write(
        "hiera.yaml",
        format!("{}  - {level}\n", sandbox.read("hiera.yaml")),
    );
    sandbox
}

#[test]
fn data_that_is_only_on_the_server_stops_rotate_and_every_check() {
    for (path, link, absent) in [
        ("/absent/a.eyaml", ":", "/absent/a.eyaml"),
        ("/absent/%{role}.eyaml", ":", "'/absent/%{role}.eyaml'"),
        ("a.eyaml", "ln -s /absent/a.eyaml data", "/absent/a.eyaml"),
        ("sub/%{role}.eyaml", "ln -s /absent data/sub", "/absent"),
    ] {
        let sandbox = with_level("eyaml_lookup_key", path);
        sandbox.shell(link).ok();
        for check in ["verify", "list", "scan hiera.yaml $PROD $DEV"] {
            let output = sandbox.shell(&format!("eyaml {check}"));
            output.exits(2).says("outside this repository");
        }
        sandbox.run(&["verify", "data/dev.eyaml"]).ok();
        sandbox.shell("eyaml rotate $TO $PROD --dry-run").ok();
        let exclude = format!("--exclude {absent}");
        sandbox.refuses("eyaml rotate $TO $DEV").says(&exclude);
        let output = sandbox.shell(&format!("eyaml rotate $TO $DEV {exclude}"));
        output.ok().says("deploy the two together");
    }
}

#[test]
fn data_above_the_root_must_move_first() {
    let sandbox = with_level("eyaml_lookup_key", "../../a.eyaml");
    sandbox.write("../a.eyaml", format!("a: {}\n", token_for("pkcs8", "x")));
    sandbox
        .refuses("eyaml rotate $TO $DEV")
        .says("`eyaml recrypt ");
    let advice =
        "public=--pkcs7-public-key=../new/public_key.pkcs7.pem; eyaml createkeys $NEW $public
                  eyaml recrypt ../a.eyaml $DEV $public; eyaml rotate $TO $DEV";
    sandbox.shell(advice).ok().says("deploy the two together");
}

#[test]
fn a_datadir_that_is_absent_matters_only_if_it_is_decrypted() {
    let sandbox = two_keys();
    let plain = "  - {name: Plain, data_hash: yaml_data, datadir: /absent, path: a.yaml}\n";
    sandbox.write("hiera.yaml", sandbox.read("hiera.yaml") + plain);
    sandbox
        .shell("eyaml verify; eyaml list; eyaml scan hiera.yaml $PROD $DEV")
        .ok();
}

#[test]
fn the_key_in_the_clone_is_rotated_where_no_level_has_its_data_here() {
    let sandbox = Sandbox::with_keys();
    let options = format!("{{pkcs7_private_key: /srv/{PRIVATE}}}");
    let level = format!(
        "{{name: A, lookup_key: eyaml_lookup_key, datadir: /absent, path: a.eyaml, options: {options}}}"
    );
    sandbox.write("hiera.yaml", format!("version: 5\nhierarchy: [{level}]\n"));
    sandbox.write(
        "data/a.eyaml",
        format!("a: {}\n", crate::support::token("x")),
    );
    let output = sandbox.shell("eyaml rotate $TO").ok();
    output.says("Re-encrypted 1 value").says("stays on its key");
}

#[test]
fn a_level_with_a_function_of_the_sites_own_moves_with_its_data() {
    let sandbox = with_level("site::eyaml", "more.eyaml");
    sandbox.write(
        "data/more.eyaml",
        format!("a: {}\n", token_for("pkcs8", "x")),
    );
    let script = "eyaml rotate $TO $DEV; eyaml verify $NEW";
    sandbox.shell(script).ok().says("Re-encrypted 2 values");
    assert!(!sandbox.read("hiera.yaml").contains("/srv/dev"));
}

#[test]
fn a_plan_hierarchy_that_keeps_the_old_path_is_named() {
    let sandbox = two_keys();
    let options = format!("{{pkcs7_private_key: /srv/dev/{PRIVATE}}}");
    let level =
        format!("{{name: B, lookup_key: eyaml_lookup_key, path: dev.eyaml, options: {options}}}");
    sandbox.write(
        "hiera.yaml",
        format!("{}plan_hierarchy: [{level}]\n", sandbox.read("hiera.yaml")),
    );
    let output = sandbox.shell("eyaml rotate $TO $DEV").ok();
    output.says("still names the path of the old private key");
}
