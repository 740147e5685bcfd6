//! Files that git tracks and the disk lacks.

use crate::support::fixtures::recrypt::two_keys;
use crate::support::{Sandbox, token_for};

/// Two keys, and a checkout that lacks one path.
fn without(path: &str, setup: &str) -> Sandbox {
    let sandbox = two_keys();
    let leave_out = format!(
        "{setup}\ngit add -A; git commit -q --allow-empty -m more
         git sparse-checkout set --no-cone '/*' '!/{path}'"
    );
    sandbox.shell(&leave_out).ok();
    sandbox
}

#[test]
fn a_write_does_not_replace_a_file_that_is_left_out() {
    let sandbox = without("data/dev.eyaml", "");
    for command in [
        "eyaml set data/dev.eyaml b -s x",
        "eyaml mv data/prod.eyaml a data/dev.eyaml $PROD",
        "EDITOR=true eyaml edit data/dev.eyaml",
        "eyaml seal",
    ] {
        sandbox.refuses(command).says("git sparse-checkout disable");
    }
    sandbox
        .shell("eyaml lookup a --node n")
        .says("leaves it out");
    let both = "git sparse-checkout disable; eyaml set data/dev.eyaml b -s x; eyaml get data/dev.eyaml $DEV";
    sandbox.shell(both).ok().prints("pw-dev");
}

#[test]
fn no_key_is_chosen_while_the_key_map_is_left_out() {
    let map = "mkdir .eyaml; echo 'keys: [{files: data/*, public_key: a.pem}]' >.eyaml/repo.yaml";
    without(".eyaml", map)
        .refuses("eyaml set data/dev.eyaml b -s x")
        .says("cannot tell which key");
}

#[test]
fn nothing_passes_or_rotates_without_a_modules_levels() {
    let module = "mkdir -p site-modules/db; cp -r hiera.yaml data site-modules/db
                  echo 'modulepath = site-modules' >environment.conf";
    let sandbox = without("site-modules", module);
    sandbox.run(&["verify"]).exits(2);
    sandbox.run(&["list"]).exits(2);
    sandbox.run(&["audit"]).exits(1).prints("Undecided");
    sandbox
        .refuses("eyaml rotate $TO $DEV")
        .says("site-modules is tracked");
}

#[test]
fn a_rotation_stops_only_for_what_it_would_change() {
    without("keys/dev", "")
        .refuses("eyaml rotate $TO $DEV")
        .says("keys/dev is tracked");
    let bolt = format!(
        "mkdir bolt; echo 'a: {}' >bolt/inventory.yaml",
        token_for("pkcs8", "x")
    );
    let sandbox = without("bolt", &bolt);
    sandbox.refuses("eyaml rotate $TO $DEV");
    sandbox.shell("eyaml rotate $TO $DEV --exclude bolt").ok();
    without("docs", "mkdir docs; echo text >docs/a.md")
        .shell("eyaml rotate $TO $DEV")
        .ok();
}

#[test]
fn a_write_waits_for_its_submodule() {
    let sandbox = two_keys();
    let unfetched = "git config --global protocol.file.allow always
        cp -r data ../data; (cd ../data; git init -q; git add -A; git commit -qm data)
        git rm -rq data; git submodule -q add \"$PWD/../data\" data; git commit -qam split
        git submodule -q deinit data";
    sandbox.shell(unfetched).ok();
    let help = "git submodule update --init --recursive data";
    sandbox
        .refuses("eyaml set data/dev.eyaml b -s x")
        .says(help);
    sandbox
        .shell(&format!("{help}; eyaml set data/dev.eyaml b -s x"))
        .ok();
}

#[test]
fn a_file_that_a_filter_hides_is_not_taken_for_empty() {
    for content in [
        "\0GITCRYPT\0x",
        "version https://git-lfs.github.com/spec/v1\n",
    ] {
        let sandbox = two_keys();
        sandbox.write("data/dev.eyaml", content);
        sandbox.run(&["verify"]).exits(2).says("Git LFS hides");
        sandbox
            .refuses("eyaml rotate $TO $DEV")
            .says("Git LFS hides");
    }
}

#[test]
fn a_rotation_names_the_changes_that_git_would_overlook() {
    for flag in ["assume-unchanged", "skip-worktree"] {
        let sandbox = two_keys();
        let rotate = format!("git update-index --{flag} data/dev.eyaml; eyaml rotate $TO $DEV");
        sandbox
            .shell(&rotate)
            .ok()
            .says("overlook changes in data/dev.eyaml");
        let mend = format!("git update-index --no-{flag} data/dev.eyaml; git status --short");
        sandbox.shell(&mend).ok().prints("data/dev.eyaml");
    }
}
