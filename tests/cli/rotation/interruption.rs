//! The real process, killed or starved part-way.

use std::process::{Command, Stdio};

use crate::support::{PUBLIC, Run, Sandbox, private_key, public_key, token, wait_for};

const FILES: usize = 60;

/// The new certificate is nameless and has no private key beside it, so that only the journal
/// can tell a rerun which files are done.
fn repo() -> Sandbox {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        &format!("../new/{PUBLIC}"),
        std::fs::read(public_key("eyaml3")).unwrap(),
    );
    for index in 0..FILES {
        sandbox.write(
            &format!("data/{index:02}.eyaml"),
            format!("a: {}\n", token(format!("secret {index}"))),
        );
    }
    sandbox
}

fn recrypt(sandbox: &Sandbox) -> Command {
    sandbox.eyaml(&[
        "recrypt",
        "data",
        "--pkcs7-public-key",
        "../new/public_key.pkcs7.pem",
    ])
}

/// Returns how many files are no longer under the old key.
#[track_caller]
fn assert_whole(sandbox: &Sandbox, keys: &[String]) -> usize {
    let all =
        String::from_iter((0..FILES).map(|index| sandbox.read(&format!("data/{index:02}.eyaml"))));
    let flags = keys.iter().flat_map(|key| ["--pkcs7-private-key", key]);
    let opened = sandbox
        .eyaml(&["decrypt", "--stdin"])
        .args(flags)
        .feed(&all)
        .ok()
        .stdout();
    assert_eq!(
        opened,
        String::from_iter((0..FILES).map(|index| format!("a: secret {index}\n")))
    );
    assert!(
        !sandbox
            .snapshot("")
            .values()
            .any(|bytes| bytes.windows(7).any(|text| text == b"secret "))
    );
    let said = sandbox
        .eyaml(&["decrypt", "--stdin", "-v"])
        .feed(all)
        .stderr;
    said.matches("wrong key:").count() + said.matches("\n  also ").count()
}

/// Kills a run once it has started to stage files, or once it has renamed the given one.
fn kill_at(sandbox: &Sandbox, mut command: Command, renamed: Option<usize>) {
    let file = renamed.map(|index| format!("data/{index:02}.eyaml"));
    let before = file.as_ref().map(|file| sandbox.read(file));
    let child = std::cell::RefCell::new(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_for(|| {
        let is_time = match &file {
            Some(file) => Some(sandbox.read(file)) != before,
            None => sandbox.path("data").read_dir().unwrap().count() > FILES,
        };
        is_time || child.borrow_mut().try_wait().unwrap().is_some()
    });
    let mut child = child.into_inner();
    child.kill().unwrap();
    child.wait().unwrap();
}

fn moments() -> impl Iterator<Item = Option<usize>> + Clone {
    [None, None]
        .into_iter()
        .chain((0..FILES).step_by(6).map(Some))
}

#[test]
fn a_killed_recrypt_loses_nothing_and_a_rerun_finishes() {
    let mut half_done = 0;
    // A kill races with the renames, so the moments repeat until some have landed among them.
    for (round, moment) in moments().cycle().take(300).enumerate() {
        if half_done >= 3 && round >= 12 {
            return;
        }
        let sandbox = repo();
        kill_at(&sandbox, recrypt(&sandbox), moment);
        let done = assert_whole(&sandbox, &["eyaml5", "eyaml3"].map(private_key));
        half_done += usize::from((1..FILES).contains(&done));
        if done < FILES || sandbox.path("data/.eyaml-journal").exists() {
            recrypt(&sandbox).run().ok();
        }
        assert_eq!(assert_whole(&sandbox, &[private_key("eyaml3")]), FILES);
        assert_eq!(sandbox.snapshot("data").len(), FILES);
    }
    panic!("no kill landed between two renames");
}

#[test]
fn a_killed_rotate_loses_nothing_and_a_rerun_finishes() {
    for moment in moments() {
        let sandbox = repo();
        sandbox.simple_hierarchy("keys");
        let rotate = || sandbox.eyaml(&["rotate", "--to", "../next"]);
        kill_at(&sandbox, rotate(), moment);
        let new = String::from("../next/private_key.pkcs7.pem");
        assert_whole(&sandbox, &[private_key("eyaml5"), new.clone()]);
        rotate().run().ok();
        assert_whole(&sandbox, &[new]);
        assert_eq!(sandbox.read("hiera.yaml").matches("/next/").count(), 2);
        assert_eq!(
            sandbox.read(&format!("keys/{PUBLIC}")),
            sandbox.read(&format!("../next/{PUBLIC}"))
        );
        assert_eq!(sandbox.snapshot("").len(), FILES + 3);
    }
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let sandbox = repo();
    sandbox.write("data/large.eyaml", format!("- {}\n", token("x")).repeat(20));
    let before = sandbox.snapshot("");
    for command in ["recrypt data", "set data/large.eyaml 0 -s y"] {
        sandbox
            .command("sh")
            .args(["-c", &format!("ulimit -f 4; eyaml {command}")])
            .run()
            .exits(1)
            .says("large.eyaml: File too large");
        assert_eq!(sandbox.snapshot(""), before);
    }
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let sandbox = repo();
    let new = public_key("openssl-req");
    std::thread::scope(|scope| {
        for path in ["data", ".", "data/07.eyaml", "data"] {
            let (sandbox, new) = (&sandbox, &new);
            scope.spawn(move || {
                sandbox
                    .run(&["recrypt", path, "--pkcs7-public-key", new])
                    .ok()
            });
        }
    });
    assert_eq!(assert_whole(&sandbox, &[private_key("openssl-req")]), FILES);
    assert_eq!(sandbox.snapshot("data").len(), FILES);
}
