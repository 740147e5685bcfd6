//! `eyaml set` writes a value as the file writes its others.

use crate::support::{Sandbox, folded, mask, token};

#[track_caller]
fn after_set(name: &str, before: &str, arguments: &[&str]) -> String {
    let sandbox = Sandbox::with_keys();
    let text = before.replace("ENC", &token("old"));
    sandbox.write(name, text.replace("BLOCK", folded(&token("old"), 4).trim()));
    sandbox
        .run(&[&["set", name, "-s", "new"], arguments].concat())
        .ok();
    assert_eq!(
        sandbox.run(&["get", name, arguments[0]]).ok().stdout(),
        "new"
    );
    sandbox.read(name)
}

#[test]
fn a_file_of_blocks_stays_inside_80_columns() {
    for (before, key, after) in [
        (
            "a: >-\n    BLOCK\n",
            "b",
            "a: >-\n    ENC\nb: >-\n    ENC\n",
        ),
        (
            "a: >\n    BLOCK\nb: 'clear'\n",
            "b",
            "a: >\n    ENC\nb: >\n    ENC\n",
        ),
        (
            "a: >\n    BLOCK\nb: {}\n",
            "b.c",
            "a: >\n    ENC\nb:\n  c: >\n      ENC\n",
        ),
        (
            "motd: >\n  Long\n  text\n",
            "b",
            "motd: >\n  Long\n  text\nb: >\n  ENC\n",
        ),
    ] {
        let text = after_set("f.eyaml", before, &[key]);
        assert_eq!(mask(&text), after);
        assert!(text.lines().all(|line| line.len() <= 80), "{text}");
    }
    let deep = after_set("f.eyaml", "a: >\n    BLOCK\n", &["b.c.d.e.f.g.h.i.j.k.l.m"]);
    assert!(deep.lines().all(|line| line.len() <= 80), "{deep}");
}

#[test]
fn quotes_and_indentation_are_followed_too() {
    for (before, key, after) in [
        ("a: 'ENC'\n", "b", "a: 'ENC'\nb: 'ENC'\n"),
        ("a: ['ENC']\n", "b", "a: ['ENC']\nb: ENC\n"),
        ("a:\n    b: 1\n", "c.d", "a:\n    b: 1\nc:\n    d: ENC\n"),
        ("---\n{}\n", "a", "---\na: ENC\n"),
        ("--- {}\n", "a", "---\na: ENC\n"),
    ] {
        assert_eq!(mask(&after_set("f.eyaml", before, &[key])), after);
    }
}

#[test]
fn the_output_flag_beats_the_file() {
    let one_line = after_set("f.eyaml", "a: >\n    BLOCK\n", &["a", "-o", "string"]);
    assert_eq!(mask(&one_line), "a: ENC\n");
    let block = after_set("f.eyaml", "a: ENC # why\n", &["a", "-o", "block"]);
    assert_eq!(mask(&block), "a: > # why\n  ENC\n");
}

#[test]
fn json_stays_json() {
    for (name, before, key, after) in [
        ("f.json", "", "a", "{\n  \"a\": \"ENC\"\n}\n"),
        (
            "f.json",
            "{\n\t\"a\": 1\n}\n",
            "b.80.0",
            "{\n\t\"a\": 1,\n\t\"b\": {\"80\": [\"ENC\"]}\n}\n",
        ),
        (
            "f.json",
            "{\"a\": null}",
            "a.b",
            "{\"a\": {\"b\": \"ENC\"}}",
        ),
        (
            "f.json",
            "{\"a\": 1e3} // c\n",
            "a",
            "{\"a\": \"ENC\"} // c\n",
        ),
        (
            "f.eyaml",
            "{\"a\": [1]}",
            "b",
            "{\"a\": [1], \"b\": \"ENC\"}",
        ),
    ] {
        assert_eq!(mask(&after_set(name, before, &[key])), after);
    }
}
