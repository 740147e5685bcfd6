//! `eyaml edit`: what is refused, what is kept, and what is cleaned up.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Output, Run, Sandbox, public_key, token, wait_for};

fn sandbox_with_file() -> (Sandbox, String) {
    let sandbox = Sandbox::with_keys();
    let original = format!("a: {}\nb: {}\n", token("first"), token("last"));
    sandbox.write("f.eyaml", &original);
    (sandbox, original)
}

/// The file that the message says holds the unsaved work.
fn rescued(output: &Output) -> &str {
    output
        .stderr
        .split("encrypted, in ")
        .nth(1)
        .unwrap_or_else(|| panic!("{output}"))
        .lines()
        .next()
        .unwrap()
}

#[test]
fn no_slip_is_ever_saved_and_the_work_is_kept() {
    let (sandbox, original) = sandbox_with_file();
    for slip in [
        "DEC::PKCS7[hunter2]",
        "DEC:PKCS7[hunter2]!",
        "dec::pkcs7[hunter2]!",
        "DEC :: PKCS7[hunter2]!",
        "DEC::PKCS7(hunter2)!",
        "DEC::[hunter2]!",
        "DEC::PKSC7[hunter2]!",
        "DEC::PKCS7[ab]!hunter2]!",
        "ENC[PKCS7,hunter2]",
        "ENC[PKCS7,hunter2_!]",
        "[DEC::PKCS7[hunter2]!]",
        "DEC::PKCS7[hunter2]!: x: y",
        "2026-12-25 # DEC::PKCS7[hunter2]!",
    ] {
        let editor = format!(
            "(head -1 \"$1\"; echo 'new: {slip}'; tail -1 \"$1\") > \"$1.new\"; mv \"$1.new\" \"$1\""
        );
        let output = sandbox
            .edit("f.eyaml", &editor)
            .arg("--no-preamble")
            .run()
            .exits(1)
            .says("f.eyaml, line 2: ")
            .hides("hunter2");
        assert_eq!(sandbox.read("f.eyaml"), original);
        sandbox
            .run(&["decrypt", "-f", rescued(&output)])
            .ok()
            .prints(slip);
    }
    assert!(
        !sandbox
            .snapshot("../")
            .values()
            .any(|bytes| bytes.starts_with(b"a: DEC"))
    );
}

#[test]
fn a_lost_closing_never_merges_or_exposes_values() {
    let (sandbox, original) = sandbox_with_file();
    for (value, line) in [("first", 7), ("last", 8)] {
        let editor = format!("sed -i.bak 's/{value}]!/{value}]/' \"$1\"");
        sandbox
            .edit("f.eyaml", &editor)
            .run()
            .exits(1)
            .says(&format!("line {line}: this marker is not closed"));
        assert_eq!(sandbox.read("f.eyaml"), original);
    }
}

#[test]
fn the_editor_is_offered_again_and_unsaved_work_can_be_resumed() {
    let (sandbox, _) = sandbox_with_file();
    let slip = "echo 'c: DEC::PKCS7[new]' >> \"$1\"";
    let mend = "sed -i.bak 's/new]$/new]!/' \"$1\"";
    let twice = format!("if grep -q '^c:' \"$1\"; then {mend}; else {slip}; fi");
    let mut session = Sandbox::on_terminal(sandbox.edit("f.eyaml", &twice));
    session.exp_string("Edit it again? (Y/n): ").unwrap();
    session.send_line("").unwrap();
    session.exp_string("Saved f.eyaml").unwrap();
    assert_eq!(
        sandbox.decrypt(&sandbox.read("f.eyaml")),
        "a: first\nb: last\nc: new\n"
    );

    let (sandbox, original) = sandbox_with_file();
    let declined = sandbox.edit("f.eyaml", slip).feed("n\n").exits(1);
    sandbox
        .edit("f.eyaml", mend)
        .args(["--resume", rescued(&declined)])
        .run()
        .ok();
    assert!(sandbox.read("f.eyaml").starts_with(&original));
    assert_eq!(sandbox.run(&["get", "f.eyaml", "c"]).ok().stdout(), "new");
}

#[test]
fn a_change_made_meanwhile_is_not_overwritten() {
    let (sandbox, original) = sandbox_with_file();
    let editor = "echo 'theirs: 1' >> f.eyaml; echo 'mine: DEC::PKCS7[hunter2]!' >> \"$1\"";
    let output = sandbox
        .edit("f.eyaml", editor)
        .run()
        .exits(1)
        .says("changed by something else");
    assert_eq!(sandbox.read("f.eyaml"), original + "theirs: 1\n");
    assert_eq!(
        sandbox
            .run(&["get", rescued(&output), "mine"])
            .ok()
            .stdout(),
        "hunter2"
    );
    sandbox
        .edit("f.eyaml", "true")
        .args(["--resume", rescued(&output)])
        .run()
        .exits(1)
        .says("(theirs): the file has this value now");
    assert!(sandbox.read("f.eyaml").ends_with("theirs: 1\n"));
}

#[test]
fn resumed_work_drops_no_empty_value_or_alias_unasked() {
    for theirs in ["[]", "{}", "*first"] {
        let sandbox = Sandbox::with_keys();
        sandbox.write("f.eyaml", "a: &first 1\n");
        let editor = format!("echo 'theirs: {theirs}' >> f.eyaml; echo 'mine: 1' >> \"$1\"");
        let kept = sandbox.edit("f.eyaml", &editor).run().exits(1);
        let mut resume = sandbox.edit("f.eyaml", "true");
        resume.args(["--resume", rescued(&kept)]);
        resume.run().exits(1).says("(theirs): the file has");
    }
}

#[test]
fn a_failing_editor_or_a_blank_buffer_changes_nothing() {
    let (sandbox, original) = sandbox_with_file();
    sandbox
        .edit("f.eyaml", "echo 'c: 1' >> \"$1\"; exit 3")
        .run()
        .exits(1)
        .says("Editor did not exit successfully (exit code 3)");
    sandbox
        .edit("f.eyaml", ": > \"$1\"")
        .run()
        .exits(1)
        .says("blank");
    assert_eq!(sandbox.read("f.eyaml"), original);
}

#[test]
fn a_mismatched_pair_is_refused_before_the_editor_opens() {
    let (sandbox, _) = sandbox_with_file();
    let mut edit = sandbox.edit("f.eyaml", "echo opened");
    edit.args(["--pkcs7-public-key", &public_key("eyaml3")])
        .run()
        .exits(1)
        .says("does not belong")
        .hides("opened");
}

#[test]
fn work_is_kept_when_the_public_key_is_missing() {
    let (sandbox, _) = sandbox_with_file();
    std::fs::remove_file(sandbox.path("keys/public_key.pkcs7.pem")).unwrap();
    let output = sandbox
        .edit("f.eyaml", "echo 'c: DEC::PKCS7[new]!' >> \"$1\"")
        .run()
        .exits(1)
        .says("found no public key");
    sandbox
        .run(&["decrypt", "-f", rescued(&output)])
        .ok()
        .prints("c: DEC::PKCS7[new]!");
}

#[test]
fn the_buffer_is_private_and_goes_with_its_backups() {
    let (sandbox, _) = sandbox_with_file();
    let editor = "cp \"$1\" \"$1~\"; echo \"$1\"; ls -ld \"$1\" \"$(dirname \"$1\")\"; ulimit -c";
    let stdout = sandbox
        .edit("f.eyaml", editor)
        .run()
        .ok()
        .prints("drwx------")
        .prints("-rw-------")
        .prints("\n0\n")
        .stdout();
    let buffer = Path::new(stdout.lines().next().unwrap());
    assert!(!buffer.parent().unwrap().exists());
    assert!(
        cfg!(not(target_os = "linux"))
            || buffer.starts_with("/dev/shm")
            || buffer.starts_with(sandbox.path("../tmp"))
    );
}

#[test]
fn ctrl_c_is_the_editors_to_handle() {
    for (trap, outcome) in [
        ("trap 'done=1' INT", "Saved f.eyaml"),
        ("", "your work is kept"),
    ] {
        let (sandbox, _) = sandbox_with_file();
        let editor = format!(
            "{trap}\necho 'c: 1' >> \"$1\"; echo ready; while [ -z \"$done\" ]; do sleep 0.1; done; sleep 0.3"
        );
        let mut session = Sandbox::on_terminal(sandbox.edit("f.eyaml", &editor));
        session.exp_string("ready").unwrap();
        session.send_control('c').unwrap();
        session.exp_string(outcome).unwrap();
    }
}

#[test]
fn the_buffer_goes_on_every_signal() {
    for signal in [
        Signal::INT,
        Signal::TERM,
        Signal::HUP,
        Signal::QUIT,
        Signal::KILL,
    ] {
        let (sandbox, original) = sandbox_with_file();
        let editor = "echo 'c: DEC::PKCS7[typed]!' >> \"$1\"; echo \"$1\" > ../name; mv ../name ../buffer; while [ -e \"$1\" ]; do sleep 0.05; done";
        let mut child = sandbox
            .edit("f.eyaml", editor)
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_for(|| sandbox.path("../buffer").exists());
        let buffer = PathBuf::from(sandbox.read("../buffer").trim());
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        wait_for(|| !buffer.parent().unwrap().exists());
        assert_eq!(sandbox.read("f.eyaml"), original);
        let kept = sandbox
            .snapshot("")
            .into_iter()
            .find(|(path, _)| path.to_string_lossy().contains("unsaved"));
        let kept = kept.map(|(_, token)| sandbox.decrypt(str::from_utf8(&token).unwrap()));
        assert_eq!(
            kept.is_some_and(|text| text.contains("typed")),
            signal != Signal::KILL
        );
    }
}

#[test]
fn resumed_work_undoes_no_change_unasked() {
    let slip = "sed -i.bak 's/last]!/mine]/' \"$1\"";
    let mend = "sed -i.bak 's/mine]$/mine]!/' \"$1\"";
    for meanwhile in [
        &["set", "f.eyaml", "a", "-s", "theirs"][..],
        &["unset", "f.eyaml", "a"],
        &["get", "f.eyaml", "a"],
    ] {
        let (sandbox, original) = sandbox_with_file();
        let declined = sandbox.edit("f.eyaml", slip).feed("n\n").exits(1);
        sandbox.run(meanwhile).ok();
        let mut resume = sandbox.edit("f.eyaml", mend);
        resume.args(["--resume", rescued(&declined)]);
        let theirs = sandbox.read("f.eyaml");
        if theirs == original {
            resume.run().ok().hides("warning");
        } else {
            resume.run().exits(1).says("(a): the ").hides("theirs");
            assert_eq!(sandbox.read("f.eyaml"), theirs);
            resume.feed("y\n").ok();
        }
        assert_eq!(sandbox.run(&["get", "f.eyaml", "b"]).ok().stdout(), "mine");
    }
}
