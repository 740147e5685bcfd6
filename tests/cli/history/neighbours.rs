//! Merges of changes that touch, which git alone calls a conflict.

use crate::support::fixtures::history::{FILE, NEW, OLD, block, new, old, repo};
use crate::support::fixtures::merge::forked;

/// The merged text, or None for a conflict. `$A`, `$B` and `$C` stand for tokens, and `$W` for a
/// wrapped one.
fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let tokens = [
        ("$A", old("a")),
        ("$B", old("b")),
        ("$C", old("c")),
        ("$W", block(&old("w"))),
    ];
    let fill = |text: &str| {
        tokens
            .iter()
            .fold(text.to_owned(), |it, (name, token)| it.replace(name, token))
    };
    let repo = forked(&fill(base), &fill(ours), &fill(theirs), false);
    let is_clean = repo.try_git(&["merge", "--no-edit", "side"]).code == Some(0);
    let text = repo.read(FILE);
    assert_eq!(text.contains("<<<<<<<"), !is_clean, "{text}");
    is_clean.then(|| {
        tokens
            .iter()
            .fold(text, |it, (name, token)| it.replace(token, name))
    })
}

#[test]
fn different_keys_at_one_place_are_both_kept() {
    for [base, ours, theirs, expected] in [
        [
            "a: $A\n",
            "a: $A\nb: $B\n",
            "a: $A\n# Why\nw: $W\n",
            "a: $A\nb: $B\n# Why\nw: $W\n",
        ],
        [
            "a: $A",
            "a: $A\nb: $B\n",
            "a: $A\nc: $C\n",
            "a: $A\nb: $B\nc: $C\n",
        ],
        [
            "---\n",
            "---\nb: $B\n",
            "---\nc: $C\n",
            "---\nb: $B\nc: $C\n",
        ],
        ["{}\n", "b: $B\n", "c: $C\n", "b: $B\nc: $C\n"],
        ["x: 1\n", "x: 2\n", "x: 1\ny: 1\n", "x: 2\ny: 1\n"],
        [
            "a: $A\nx: 1\n",
            "a: $A\n",
            "a: $A\nx: 1\nc: $C\n",
            "a: $A\nc: $C\n",
        ],
        [
            "a: $A\n",
            "a: $A\ndb:\n  b: $B\n",
            "a: $A\ndb:\n  c: $C\n",
            "a: $A\ndb:\n  b: $B\n  c: $C\n",
        ],
        [
            "db:\n  a: $A\n",
            "db:\n  a: $A\nb: $B\n",
            "db:\n  a: $A\n  c: $C\n",
            "db:\n  a: $A\n  c: $C\nb: $B\n",
        ],
    ] {
        assert_eq!(merged(base, ours, theirs).as_deref(), Some(expected));
    }
}

#[test]
fn changes_that_really_meet_still_conflict() {
    for [base, ours, theirs] in [
        ["a: $A\n", "a: $A\nb: $B\n", "a: $A\nb: $C\n"],
        ["a: $A\n", "a: $A\nx: 1\nb: $B\n", "a: $A\nb: $C\ny: 1\n"],
        ["l:\n- $A\n", "l:\n- $A\n- $B\n", "l:\n- $A\n- $C\n"],
        ["a: $A\nx: 1\n", "a: $A\n", "a: $A\nx: 2\n"],
        [
            "a: $A\ndb:\n  x: 1\n",
            "a: $A\n",
            "a: $A\ndb:\n  x: 1\n  c: $C\n",
        ],
        ["a: $A\n# old\n", "a: $A\n# ours\n", "a: $A\n# theirs\n"],
        [
            "a: $A\nt: |\n  x\n",
            "a: $A\nt: |\n  x\n  y\n",
            "a: $A\nt: |\n  x\n  z\n",
        ],
    ] {
        assert_eq!(merged(base, ours, theirs), None, "{theirs}");
    }
}

#[test]
fn keys_added_beside_a_rotation_end_up_under_the_new_key() {
    let base = format!("a: {}\n", old("one"));
    let ours = format!("a: {}\nb: {}\n", new("one"), new("two"));
    let repo = forked(&base, &ours, &format!("{base}c: {}\n", old("three")), true);
    repo.try_git(&["merge", "--no-edit", "side"]).ok();
    for (key, value) in [("a", "one"), ("b", "two"), ("c", "three")] {
        repo.run_holding(&[NEW], &["get", FILE, key])
            .ok()
            .prints(value);
    }
}

#[test]
fn json_gets_the_comma_that_it_needs() {
    let (repo, token) = (repo(), old("one"));
    let with = |more: &str| format!("{{\n  \"a\": \"{token}\"{more}\n}}\n");
    repo.use_pair(OLD);
    repo.commit_files(&[("data/a.json", &with(""))]);
    repo.run(&["git", "install"]).ok();
    repo.git(&["switch", "--create", "side"]);
    repo.commit_files(&[("data/a.json", &with(",\n  \"c\": 3"))]);
    repo.git(&["switch", "main"]);
    repo.commit_files(&[("data/a.json", &with(",\n  \"b\": 2"))]);
    repo.try_git(&["merge", "--no-edit", "side"]).ok();
    assert_eq!(repo.read("data/a.json"), with(",\n  \"b\": 2,\n  \"c\": 3"));
}

#[test]
fn markers_that_a_side_committed_do_not_pass_for_a_clean_merge() {
    let base = format!("a: {}\nx: 1\ny: 1\nz: 1\n", old("one"));
    let theirs = format!("{base}<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n");
    let repo = forked(&base, &format!("# Note\n{base}"), &theirs, false);
    repo.try_git(&["merge", "side"])
        .exits(1)
        .says("conflict marker");
}

#[test]
fn a_conflict_leaves_the_labels_of_other_secrets_alone() {
    let base = format!("'a b': {}\nlist:\n- {}\nx: 1\n", old("one"), old("two"));
    let repo = forked(
        &base,
        &base.replace("x: 1", "x: 2"),
        &base.replace("x: 1", "x: 3"),
        false,
    );
    repo.try_git(&["merge", "side"]).exits(1);
    let diff = repo.git(&["diff", "HEAD"]);
    let changed = Vec::from_iter(diff.lines().filter(|line| line.starts_with(['+', '-'])));
    assert!(
        changed.contains(&"+=======") && !changed.concat().contains("<secret"),
        "{diff}"
    );
}

#[test]
fn a_value_that_a_side_reencrypted_stays_so() {
    let (again, added) = (
        format!("a: {}\n", old("one")),
        format!("b: {}\n", old("two")),
    );
    let base = format!("a: {}\n", old("one"));
    let (reencrypted, other) = (format!("{again}{added}"), format!("{base}c: 1\n"));
    for [ours, theirs] in [[&reencrypted, &other], [&other, &reencrypted]] {
        let text = merged(&base, ours, theirs).unwrap();
        assert!(text.starts_with(&again) && text.contains(&added), "{text}");
    }
}

#[test]
fn a_merge_that_does_not_parse_is_left_unmerged() {
    let base = format!("a: &shared {}\nx: 1\ny: 1\nz: 1\n", old("one"));
    let theirs = format!("{base}b: *shared\n");
    let repo = forked(&base, &base.replace("&shared ", ""), &theirs, false);
    repo.try_git(&["merge", "side"])
        .exits(1)
        .says("their merge does not");
}

#[test]
fn one_key_added_at_two_places_conflicts_unless_its_values_are_the_same() {
    let base = "a: $A\nx: 1\ny: 2\n";
    let at_each_end =
        |ours, theirs| merged(base, &format!("{ours}{base}"), &format!("{base}{theirs}"));
    assert_eq!(at_each_end("k: $B\n", "k: $C\n"), None);
    assert_eq!(at_each_end("k: 1\n", "k: $W\n"), None);
    assert_eq!(at_each_end("k:\n  b: $B\n", "k:\n  c: $C\n"), None);
    assert_eq!(
        at_each_end("k: $W\n", "k: $W\n"),
        Some(format!("k: $W\n{base}"))
    );
    assert_eq!(
        merged("x: 1\ny: 2\n", "k: 1\nx: 1\ny: 2\n", "x: 1\ny: 2\nk: 2\n"),
        None
    );
}

#[test]
fn a_comment_in_a_key_added_twice_is_kept() {
    let (base, ours, theirs) = ("x: 1\ny: 2\n", "k:\n  a: 1\n", "k:\n  # old\n  a: 1\n");
    let text = merged(base, &format!("{ours}{base}"), &format!("{base}{theirs}"));
    assert_eq!(text, Some(format!("{base}{theirs}")));

    let twice = |ours, theirs| merged(base, &format!("{ours}{base}"), &format!("{base}{theirs}"));
    let (ours, theirs) = ("k: \"a#b\" # db\n", "k: 'a#b' # db\n");
    assert_eq!(twice(ours, theirs), Some(format!("{ours}{base}")));
    let tight = "k: \"a #b\"#old\n";
    assert_eq!(twice("k: 'a #b'\n", tight), Some(format!("{base}{tight}")));
    let above = "# why\nk: 1\n";
    assert_eq!(twice("k: 1\n", above), Some(format!("{base}{above}")));
    assert_eq!(twice("k: &z 1\nz: *z\n", above), None);

    let theirs = "k: 'a#b' # web\n";
    assert!(conflict_over(ours, theirs).contains(&format!("{ours}=======\n{theirs}")));
    let anchored = "k: &x # old\n  a\n";
    assert_eq!(twice("k: a\n", anchored), Some(format!("{base}{anchored}")));
}

/// The conflicted file, after one side has added text at the top and the other at the end.
fn conflict_over(ours: &str, theirs: &str) -> String {
    let base = "x: 1\ny: 2\n";
    let repo = forked(
        base,
        &format!("{ours}{base}"),
        &format!("{base}{theirs}"),
        false,
    );
    repo.try_git(&["merge", "side"]).exits(1);
    repo.read(FILE)
}

#[test]
fn a_conflict_leaves_the_other_keys_whole() {
    let banner = "motd: |\n  ###\n  # hi\n";
    assert!(conflict_over("k: 1\n", &format!("{banner}k: 2\n")).ends_with(banner));
    assert!(conflict_over("k: 1\n", "a: &a 2\nk: *a\n").contains("a: &a 2\n<<<<<<<"));
}

#[test]
fn a_conflict_keeps_the_blank_lines_of_a_block() {
    let (ours, theirs) = ("k: |+\n  a\n\n", "k:\n- |+\n  b\n\n\n");
    let text = conflict_over(ours, theirs);
    assert!(
        text.contains(&format!("{ours}=======\n{theirs}>>>>>>>")),
        "{text}"
    );
}

#[test]
fn a_key_added_twice_is_one_conflict_with_our_entry_first() {
    let base = "db:\n  x: 1\n  y: 2\n";
    let (ours, theirs) = (
        format!("  k: {}\n", old("1")),
        format!("  k: {}\n", old("2")),
    );
    let repo = forked(
        base,
        &format!("{base}{ours}"),
        &base.replace("  x", &format!("{theirs}  x")),
        false,
    );
    repo.try_git(&["merge", "side"])
        .exits(1)
        .says("(db.k): both sides added");
    let text = repo.read(FILE);
    assert!(
        text.contains(&format!("{ours}=======\n{theirs}>>>>>>>")),
        "{text}"
    );
    assert_eq!(text.matches("k:").count(), 2);
}

#[test]
fn one_secret_added_twice_in_two_styles_is_kept_once() {
    let (base, own) = ("x: 1\ny: 2\n", format!("k: {}\n", old("same")));
    let theirs = format!("{base}k: {}\n", block(&old("same")));
    let repo = forked(base, &format!("{own}{base}"), &theirs, false);
    repo.try_git(&["merge", "--no-edit", "side"]).ok();
    assert_eq!(repo.read(FILE), format!("{own}{base}"));
}
