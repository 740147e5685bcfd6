//! `eyaml edit`: what is shown, and what is saved.

use crate::support::{Run, Sandbox, folded, token};

#[test]
fn the_buffer_numbers_markers_as_ruby_does() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "f.eyaml",
        format!(
            "a: {}{}\nb: >\n{}",
            token("x"),
            token("y"),
            folded(&token("z"), 2)
        ),
    );
    let editor = sandbox.script("../editor", "cat \"$1\"");
    let arguments = ["edit", "f.eyaml", "--no-preamble"];
    let ruby = sandbox
        .ruby_eyaml(&arguments)
        .env("EDITOR", &editor)
        .run()
        .ok()
        .stdout();
    let ours = sandbox
        .eyaml(&arguments)
        .env("EDITOR", &editor)
        .run()
        .ok()
        .says("No changes detected");
    assert_eq!(ours.stdout(), ruby);
    let verbose = sandbox
        .edit("f.eyaml", "cat \"$1\"")
        .arg("-v")
        .run()
        .ok()
        .says("Wrote temporary file");
    assert!(verbose.stdout().starts_with("# | "));
    sandbox
        .edit("f.eyaml", "cat \"$1\"")
        .arg("-d")
        .run()
        .ok()
        .hides("DEC(1)")
        .prints("ENC[PKCS7,");
}
