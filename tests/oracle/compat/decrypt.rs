//! `eyaml decrypt`.

use crate::support::{Run, Sandbox, folded, token};

#[test]
fn files_print_exactly_as_ruby_prints_them() {
    let sandbox = Sandbox::with_keys();
    let file = format!(
        "a: {}\nb: >\n{}c:\n  d: {}\ne: {}{}\n# {}\nf: x\n",
        token("one"),
        folded(&token("two\nlines\n"), 4),
        token("l1\r\n\nl2"),
        token("left"),
        token("ri\nght"),
        token("in a comment"),
    );
    sandbox.write("f.eyaml", file);
    for flag in ["-f", "-e"] {
        let arguments = ["decrypt", flag, "f.eyaml"];
        assert_eq!(
            sandbox.run(&arguments).ok().stdout(),
            sandbox.ruby_eyaml(&arguments).run().ok().stdout()
        );
    }
}
