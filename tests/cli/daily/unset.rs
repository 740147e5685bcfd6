//! `eyaml unset`.

use crate::support::Sandbox;

#[test]
fn only_the_keys_own_lines_go() {
    let sandbox = Sandbox::new();
    for (before, key, after) in [
        (
            "a: 1\n# about b\nb: >\n  x\n  y\n\nc: 3\n",
            "b",
            "a: 1\n# about b\n\nc: 3\n",
        ),
        ("a: 1 # why\r\nb: 2", "a", "b: 2"),
        ("---\na: 1\n", "a", "---\n{}\n"),
        ("a: 1\nb: 2\na: 3\n", "a", "b: 2\n"),
        (
            "a:\n  x: 1\n  y:\n    - 2\nb: 3\n",
            "a.y",
            "a:\n  x: 1\nb: 3\n",
        ),
        ("a:\n  x: 1\nb: 3\n", "a.x", "a:\n  {}\nb: 3\n"),
        ("a:\n- x\nb: 3\n", "a.0", "a:\n  []\nb: 3\n"),
        (
            "a:\n  - x\n  - y: 1\n    z: 2\n  - w\n",
            "a.1",
            "a:\n  - x\n  - w\n",
        ),
        ("a:\n  - y: 1\n    z: 2\n", "a.0.y", "a:\n  - z: 2\n"),
        ("a: {x: 1, y: 2}\n", "a.x", "a: {y: 2}\n"),
        ("a: [1, 2]\n", "a.1", "a: [1]\n"),
        ("a: [1, ]\n", "a.0", "a: []\n"),
        ("a:\nb: 1\n", "a", "b: 1\n"),
    ] {
        sandbox.write("f.eyaml", before);
        sandbox.run(&["unset", "f.eyaml", key]).ok();
        assert_eq!(sandbox.read("f.eyaml"), after);
    }
}

#[test]
fn what_other_keys_depend_on_is_refused() {
    let sandbox = Sandbox::new();
    let original = "a: &a {x: 1, y: 2}\nb:\n  <<: *a\n";
    sandbox.write("f.eyaml", original);
    for (key, cause) in [
        ("a", "other values"),
        ("a.x", "other values"),
        ("b.x", "anchor on line 1"),
        ("c", "no such key"),
    ] {
        sandbox.run(&["unset", "f.eyaml", key]).exits(1).says(cause);
    }
    assert_eq!(sandbox.read("f.eyaml"), original);
    sandbox
        .run(&["unset", "missing.eyaml", "a"])
        .exits(1)
        .says("No such file");
}
