//! Slips in the editor, and changes round it while it is open.

use crate::support::{Run, Sandbox, mask, private_key, public_key, token, token_for};

/// An editor that runs a sed script over the buffer.
fn sed(script: &str) -> String {
    format!("sed '{script}' \"$1\" >\"$1.new\" && mv \"$1.new\" \"$1\"")
}

#[test]
fn a_secret_goes_into_clear_only_after_a_yes() {
    for script in [
        "s/^a:.*/a: newpassword/",
        "s/^a:.*/a: [newpassword]/",
        "s/^a:.*/a: {newpassword}/",
        "s/^a:.*/a: #newpassword/",
        "s/^a:.*/a: # newpassword/",
        "s/^a:.*/a: ~ #newpassword/",
        "s/^a:.*/a: [{newpassword}]/",
        "s/^a:.*/a: !!newpassword/",
        "s/^a:\\(.*\\)/old:\\1\\\na: #newpassword/",
        "s/^a:.*/a: [] #newpassword/",
        "s/^a:.*/a: {newpassword: \"\"}/",
        "s/^a:.*/a:/; s/^b: 1/  #newpassword/",
        "s/^a:.*/a: \\&newpassword/",
        "s/^b: 1/b: 1 # was old-password/",
    ] {
        let sandbox = Sandbox::with_keys();
        let original = format!("a: {}\nb: 1\n", token("old-password"));
        sandbox.write("f.eyaml", &original);
        let refused = sandbox.edit("f.eyaml", &sed(script)).run().exits(1);
        refused
            .says("f.eyaml:1 (a)")
            .says("--resume")
            .hides("password");
        assert_eq!(sandbox.read("f.eyaml"), original);
        sandbox.edit("f.eyaml", &sed(script)).feed("y\n").ok();
        assert!(sandbox.read("f.eyaml").contains("password"));
    }
}

#[test]
fn a_secret_that_has_shifted_in_its_list_is_not_replaced_unasked() {
    let sandbox = Sandbox::with_keys();
    let (one, two) = (token("one"), token("two"));
    sandbox.write("f.eyaml", format!("a:\n- {one}\n- plain\n- {two}\n"));
    let script = "/^- plain/d; s/^- .*two.*/- newpassword/";
    let refused = sandbox.edit("f.eyaml", &sed(script)).run().exits(1);
    refused.says("f.eyaml:4");
}

#[test]
fn ordinary_changes_raise_no_question() {
    for script in [
        "/^- DEC/d",
        "s/^- DEC/- new\\\n&/",
        "s/^a:.*/a: \"%{alias(b)}\"/",
        "s/^a:.*/a:/",
        "s/^a:.*/a: Null/",
        "s/^a:.*/a: # set for each node/",
    ] {
        let sandbox = Sandbox::with_keys();
        sandbox.write(
            "f.eyaml",
            format!("a: {0}\nlist:\n- {0}\n- clear\n", token("secret")),
        );
        sandbox
            .edit("f.eyaml", &sed(script))
            .run()
            .ok()
            .hides("warning");
    }
}

#[test]
fn a_pasted_token_for_another_key_is_questioned() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.eyaml", "a: 1\n");
    let paste = |pair| format!("echo 'b: {}' >>\"$1\"", token_for(pair, "x"));
    sandbox
        .edit("f.eyaml", &paste("eyaml3"))
        .run()
        .exits(1)
        .says("another key");
    sandbox.edit("f.eyaml", &paste("eyaml5")).run().ok();
}

#[test]
fn a_new_value_takes_the_key_that_is_right_when_it_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(&[("Secrets", "f.eyaml", "/srv/eyaml")]);
    sandbox.write(
        "keys/public_key.pkcs7.pem",
        std::fs::read(public_key("eyaml5")).unwrap(),
    );
    let editor = format!(
        "cp {} keys/public_key.pkcs7.pem; echo 'a: DEC::PKCS7[x]!' >>\"$1\"",
        public_key("eyaml3")
    );
    sandbox.edit("data/f.eyaml", &editor).run().ok();
    let new_key = format!("--pkcs7-private-key={}", private_key("eyaml3"));
    assert_eq!(
        sandbox
            .run(&["get", "data/f.eyaml", "a", &new_key])
            .ok()
            .stdout(),
        "x"
    );
}

#[test]
fn half_a_resolved_conflict_is_not_saved() {
    let sandbox = Sandbox::with_keys();
    let original = format!(
        "<<<<<<< HEAD\na: {}\n=======\na: {}\n>>>>>>> b\n",
        token("x"),
        token("y")
    );
    sandbox.write("f.eyaml", &original);
    for script in ["/^[<>]/d", "/^=/d", "/^[<>]/d; s/^=.*/[/"] {
        sandbox.edit("f.eyaml", &sed(script)).run().exits(1);
        assert_eq!(sandbox.read("f.eyaml"), original);
    }
    sandbox
        .edit("f.eyaml", &sed("/^[<=>]/d"))
        .run()
        .ok()
        .says("overrides this secret");
    assert_eq!(mask(&sandbox.read("f.eyaml")), "a: ENC\na: ENC\n");
}

#[test]
fn json_is_held_to_json() {
    let sandbox = Sandbox::with_keys();
    let original = "{\"a\": \"x\"}\n";
    sandbox.write("f.json", original);
    for script in ["s/\"x\"/x/", "s/\"x\"/DEC::PKCS7[x]!/", "s,\"x\",1 /**/,"] {
        sandbox
            .edit("f.json", &sed(script))
            .run()
            .exits(1)
            .says("not valid JSON");
        assert_eq!(sandbox.read("f.json"), original);
    }
    sandbox
        .edit("f.json", &sed("s/\"x\"/\"DEC::PKCS7[x]!\"/"))
        .run()
        .ok();
    assert_eq!(mask(&sandbox.read("f.json")), "{\"a\": \"ENC\"}\n");
}
