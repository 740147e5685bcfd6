//! Real merges, rebases and cherry-picks through the driver.

use crate::support::fixtures::history::{FILE, NEW, OLD, block, new, old, repo, secrets};
use crate::support::fixtures::merge::{file, forked, with};
use crate::support::{Sandbox, private_key};

/// The file with its values in clear. All must open with the one key.
#[track_caller]
fn opened(repo: &Sandbox, pair: &str) -> String {
    let text = repo
        .run_holding(&[pair], &["decrypt", "-e", FILE])
        .ok()
        .stdout();
    text.replace("DEC::PKCS7[", "").replace("]!", "")
}

#[test]
fn a_rotation_and_a_changed_secret_merge_under_the_new_key_in_every_direction() {
    let base = file(old, ["hush-1", "hush-2", "hush-3"]);
    let side =
        with(&base, "b", &block(&old("hush-changed"))) + &secrets(OLD, &[("d", "hush-added")]);
    let main = file(new, ["hush-1", "hush-2", "hush-3"]);
    for (branch, command) in [
        ("main", ["merge", "side"]),
        ("side", ["merge", "main"]),
        ("side", ["rebase", "main"]),
        ("main", ["rebase", "side"]),
        ("main", ["cherry-pick", "side"]),
    ] {
        let repo = forked(&base, &main, &side, true);
        repo.git(&["switch", "--quiet", branch]);
        repo.try_git(&command)
            .ok()
            .says("re-encrypted 2 values")
            .hides("hush");
        assert_eq!(
            opened(&repo, NEW),
            "a: hush-1\nb: >\n  hush-changed\nc: hush-3\nd: hush-added\n"
        );
        assert_eq!(
            repo.read(FILE).lines().next(),
            main.lines().next(),
            "{command:?} on {branch}"
        );
    }
}

#[test]
fn a_result_that_cannot_reach_the_new_key_is_not_called_clean() {
    let (repo, base) = (repo(), file(old, ["1", "2", "3"]));
    let lone = repo.write("../lone.pem", std::fs::read(private_key(NEW)).unwrap());
    repo.run_holding(
        &[OLD],
        &[
            "git",
            "install",
            "--pkcs7-private-key",
            lone.to_str().unwrap(),
        ],
    )
    .ok();
    repo.commit_files(&[(FILE, &base)]);
    repo.git(&["switch", "--quiet", "--create", "side"]);
    repo.commit_files(&[(FILE, &file(new, ["1", "2", "3"]))]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit_files(&[(FILE, &(base + &secrets(OLD, &[("d", "4")])))]);
    repo.try_git(&["merge", "side"])
        .exits(1)
        .says("eyaml recrypt");
    repo.run_holding(&[OLD, NEW], &["decrypt", "-f", FILE])
        .ok()
        .prints("c: 3\nd: 4\n");
}

#[test]
fn a_change_picked_onto_a_branch_that_has_not_rotated_takes_the_old_key() {
    let (base, main) = (file(old, ["1", "2", "3"]), file(new, ["1", "2", "3"]));
    let repo = forked(&base, &main, &base, true);
    repo.commit_files(&[(FILE, &with(&main, "c", &new("4")))]);
    repo.git(&["switch", "--quiet", "side"]);
    repo.git(&["cherry-pick", "main"]);
    assert_eq!(opened(&repo, OLD), "a: 1\nb: >\n  2\nc: 4\n");
}

#[test]
fn neighbours_and_equal_changes_do_not_conflict() {
    let base = file(old, ["1", "2", "3"]);
    let main = with(&with(&base, "a", &old("4")), "c", &old("6"));
    let side = with(&with(&base, "b", &block(&old("5"))), "c", &old("6"));
    let repo = forked(&base, &main, &side, false);
    repo.git(&["merge", "side"]);
    assert_eq!(opened(&repo, OLD), "a: 4\nb: >\n  5\nc: 6\n");
    assert_eq!(
        repo.read(FILE),
        with(
            &main,
            "b",
            &side[side.find('>').unwrap()..side.find("\nc: ").unwrap()]
        )
    );
}

#[test]
fn a_real_conflict_is_narrow_whole_and_encrypted() {
    let base = file(old, ["hush-1", "hush-2", "hush-3"]);
    let side = with(&base, "b", &block(&old("hush-side")));
    let repo = forked(
        &base,
        &file(new, ["hush-1", "hush-main", "hush-3"]),
        &side,
        true,
    );
    repo.try_git(&["merge", "side"]).exits(1).hides("hush");
    for (path, content) in repo.snapshot("../") {
        assert!(
            !String::from_utf8_lossy(&content).contains("hush"),
            "{}",
            path.display()
        );
    }
    let without_labels = |text: String| {
        let lines = text.lines().map(|line| {
            if line.starts_with(['<', '|', '>']) {
                &line[..7]
            } else {
                line
            }
        });
        Vec::from_iter(lines).join("\n")
    };
    assert_eq!(
        without_labels(opened(&repo, NEW)),
        "a: hush-1\nb: >\n<<<<<<<\n  hush-main\n=======\n  hush-side\n>>>>>>>\nc: hush-3"
    );

    repo.git(&["merge", "--abort"]);
    repo.git(&["config", "merge.conflictStyle", "zdiff3"]);
    repo.try_git(&["merge", "side"]).exits(1);
    assert!(without_labels(opened(&repo, NEW)).contains("hush-main\n|||||||\n  hush-2\n======="));
}

#[test]
fn a_removed_secret_conflicts_with_a_change_but_not_with_a_rotation() {
    let (base, side) = (
        secrets(OLD, &[("a", "1"), ("b", "2")]),
        secrets(OLD, &[("a", "1")]),
    );
    let repo = forked(&base, &secrets(NEW, &[("a", "1"), ("b", "2")]), &side, true);
    repo.git(&["merge", "side"]);
    assert_eq!(opened(&repo, NEW), "a: 1\n");
    let repo = forked(&base, &with(&base, "b", &old("3")), &side, false);
    repo.try_git(&["merge", "side"]).exits(1);
}

#[test]
fn an_item_that_moved_in_a_list_keeps_its_own_secret() {
    let user = |name: &str, token: &str| {
        format!("- name: {name}\n  uid: {name}\n  password: {token}\n  shell: sh\n")
    };
    let (ann, bob) = (user("ann", &old("1")), user("bob", &old("2")));
    let main = format!("users:\n{}{ann}{bob}", user("new", &old("0")));
    let side = format!("users:\n{}{bob}", user("ann", &old("changed")));
    let repo = forked(&format!("users:\n{ann}{bob}"), &main, &side, false);
    repo.git(&["merge", "side"]);
    let expected = [user("new", "0"), user("ann", "changed"), user("bob", "2")].concat();
    assert_eq!(opened(&repo, OLD), format!("users:\n{expected}"));
}

#[test]
fn a_value_under_a_stale_key_is_brought_to_the_current_one() {
    let base = secrets(OLD, &[("a", "1"), ("b", "2")]);
    let side = base.clone() + &secrets(NEW, &[("c", "3")]);
    let repo = forked(&base, &format!("# note\n{base}"), &side, false);
    repo.run_holding(&[OLD, NEW], &["git", "install"]).ok();
    repo.git(&["merge", "side"]);
    assert_eq!(opened(&repo, OLD), "# note\na: 1\nb: 2\nc: 3\n");
}

#[test]
fn a_rotation_that_cannot_be_followed_is_not_merged_in_silence() {
    let (base, main) = (
        file(old, ["1", "2", "3"]) + "x: 1\n",
        file(new, ["1", "2", "3"]) + "x: 1\n",
    );
    let added = secrets(OLD, &[("d", "4")]);
    for held in [&[][..], &[OLD], &[NEW]] {
        for (side, code) in [(format!("{added}{base}"), 1), (format!("{base}{added}"), 0)] {
            let repo = forked(&base, &main, &side, true);
            std::fs::remove_dir_all(repo.path("../server")).unwrap();
            repo.run_holding(held, &["git", "install"]).ok();
            repo.try_git(&["merge", "side"])
                .exits(code)
                .says("more than one key");
        }
    }
}

#[test]
fn line_endings_and_utf16_survive() {
    let crlf = |text: String| text.replace('\n', "\r\n").into_bytes();
    let utf16 = |text: String| {
        Vec::from_iter(
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
    };
    let (base, four, five) = (file(old, ["1", "2", "3"]), old("4"), old("5"));
    let forms: [&dyn Fn(String) -> Vec<u8>; 2] = [&crlf, &utf16];
    for form in forms {
        let repo = repo();
        repo.write("base", form(base.clone()));
        repo.write("ours", form(with(&base, "a", &four)));
        repo.write("theirs", form(with(&base, "c", &five)));
        repo.run(&["git", "merge", "base", "ours", "theirs", "7", FILE])
            .ok();
        assert_eq!(
            repo.read_bytes("ours"),
            form(with(&with(&base, "a", &four), "c", &five))
        );
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 60,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// Each side keeps, changes, removes or comments on each of five keys.
    #[test]
    fn without_a_key_it_is_no_worse_than_git(edits in [[0..9_u8, 0..9, 0..9, 0..9, 0..9], [0..9_u8, 0..9, 0..9, 0..9, 0..9]]) {
        let entry = |n: usize| format!("k{n}: {}\n", if n.is_multiple_of(2) { old("x") } else { block(&old("x")) });
        let (repo, base) = (repo(), Vec::from_iter((0..5).map(entry)));
        let [ours, theirs] = edits.map(|edits| {
            Vec::from_iter(edits.iter().enumerate().map(|(n, edit)| match edit {
                0 => String::new(),
                1 => format!("# note\n{}", base[n]),
                2 | 3 => entry(n),
                _ => base[n].clone(),
            }))
        });
        for (name, entries) in [("base", &base), ("ours", &ours), ("theirs", &theirs)] {
            repo.write(name, entries.concat());
        }
        let by_git = repo.try_git(&["merge-file", "--stdout", "ours", "base", "theirs"]);
        let by_us = repo.run(&["git", "merge", "base", "ours", "theirs", "7", FILE]);
        let merged = repo.read("ours");
        if by_git.code == Some(0) {
            assert_eq!((by_us.code, &merged), (Some(0), &by_git.stdout()));
        }
        for entry in ours.iter().chain(&theirs).filter(|entry| !base.iter().any(|old| entry.ends_with(old))) {
            let token = &entry[entry.find("ENC[").unwrap_or(0)..];
            assert!(merged.contains(token), "a new value was lost or cut:\n{merged}");
        }
    }
}
