//! `diff --check` and `leak` pass only on what they read.

use crate::support::fixtures::history::{FILE, NEW, OLD, old, repo, rows, secrets};
use crate::support::{Output, Run, Sandbox, private_key};

/// Two commits, of which the second changes one secret.
fn changed() -> Sandbox {
    let repo = repo();
    repo.use_pair(OLD);
    repo.commit_files(&[
        (FILE, &secrets(OLD, &[("a", "one")])),
        ("data/other.yaml", "b: 1\n"),
    ]);
    repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "two")]))]);
    repo
}

fn check(repo: &Sandbox, arguments: &[&str]) -> Output {
    repo.run(&[&["diff", "--check"], arguments].concat())
}

fn leak(repo: &Sandbox) -> Output {
    repo.run(&["leak", "--key", &private_key(NEW)])
}

/// The submodule data/roles, with one secret that a level reads.
fn with_submodule() -> Sandbox {
    let repo = repo();
    repo.copy_keys(OLD, "../server");
    repo.write(
        "hiera.yaml",
        "version: 5\nhierarchy:\n- {name: roles, lookup_key: eyaml_lookup_key, glob: 'roles/*.eyaml'}\n",
    );
    repo.write("../roles/db.eyaml", secrets(OLD, &[("a", "one")]));
    for arguments in [&["init"][..], &["add", "."], &["commit", "--message=db"]] {
        repo.git(&[&["-C", "../roles"], arguments].concat());
    }
    let add = ["submodule", "add", "../roles", "data/roles"];
    repo.git(&[&["-c", "protocol.file.allow=always"], &add[..]].concat());
    repo.commit_files(&[]);
    repo
}

#[test]
fn pathspecs_select_what_they_do_in_git() {
    let repo = changed();
    for spec in [
        "data",
        "*.eyaml",
        ":/data",
        ":!keys",
        ":(icase)DATA",
        ":(glob)**/c*",
        FILE,
    ] {
        check(&repo, &["HEAD~", "HEAD", "--", spec])
            .exits(1)
            .prints("changed");
        check(&repo, &["HEAD~", "--", spec]).exits(1);
    }
    for spec in ["*.yaml", ":!*.eyaml", "data/other.yaml"] {
        check(&repo, &["HEAD~", "HEAD", "--", spec]).ok();
    }
    check(&repo, &["HEAD~", "HEAD", "*.eyaml"]).exits(1);

    let in_keys = |spec| {
        let mut eyaml = repo.eyaml(&["diff", "--check", "HEAD~", "--", spec]);
        eyaml.current_dir(repo.path("keys")).run()
    };
    in_keys("../data").exits(1);
    in_keys(":!nothing").exits(1);
    in_keys(".").ok();
    in_keys("data").exits(2);
}

#[test]
fn a_path_that_matches_nothing_does_not_pass() {
    let repo = changed();
    for specs in [
        &["dta"][..],
        &["*.json"],
        &["data/other.yaml", "dta"],
        &["data", ":!data"],
    ] {
        let output = check(&repo, &[&["HEAD~", "HEAD", "--"], specs].concat());
        output
            .exits(2)
            .says("matches no file")
            .prints("Not everything was compared");
    }
    let json = repo
        .run(&["diff", "--format=json", "--", "dta"])
        .ok()
        .json();
    assert_eq!(json["incomplete"][0], "dta matches no file on either side");
    repo.run(&["diff", "--", "../elsewhere"])
        .exits(2)
        .says("outside");
}

#[test]
fn a_config_that_does_not_parse_does_not_pass() {
    for (file, text) in [
        ("hiera.yaml", "version: 5\n<<<<<<< HEAD\n"),
        (".eyaml/repo.yaml", "kyes: []\n"),
    ] {
        let repo = changed();
        check(&repo, &[]).ok();
        leak(&repo).ok();
        repo.commit_files(&[(file, text)]);
        repo.commit_files(&[]);
        check(&repo, &[]).exits(2).says(file);
        leak(&repo)
            .exits(2)
            .says(file)
            .prints("The list is incomplete");
        // The work tree is sound again, but the revisions are not.
        repo.git(&["switch", "--detach", "HEAD~2"]);
        check(&repo, &["main~", "main"]).exits(2).says(file);
    }
}

#[test]
fn untracked_data_does_not_pass_until_it_is_added() {
    let repo = changed();
    repo.write("compose.yaml", "a: 1\n");
    check(&repo, &[]).ok().says("compose.yaml");
    repo.write("elsewhere/new.eyaml", secrets(OLD, &[("c", "three")]));
    check(&repo, &["HEAD"])
        .exits(2)
        .says("`git add` them first");
    repo.git(&["add", "elsewhere"]);
    check(&repo, &["HEAD"]).exits(1).prints("added");
}

#[test]
fn a_file_that_git_is_told_to_skip_is_still_read() {
    let repo = changed();
    repo.git(&["update-index", "--skip-worktree", FILE]);
    repo.write(FILE, secrets(OLD, &[("a", "three")]));
    check(&repo, &[]).exits(1).prints("changed");
}

#[test]
fn a_conflict_does_not_pass() {
    let repo = changed();
    let conflict = || format!("<<<<<<< ours\na: {}\n=======\n>>>>>>> theirs\n", old("x"));
    repo.commit_files(&[(FILE, &conflict())]);
    repo.write(FILE, conflict());
    check(&repo, &[]).exits(1).says("conflict");

    let repo = changed();
    repo.git(&["switch", "--create", "side", "HEAD~"]);
    repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "three")]))]);
    repo.try_git(&["merge", "main"]).exits(1);
    check(&repo, &["--cached"]).exits(1).says("conflict");
}

#[test]
fn a_submodule_that_differs_does_not_pass() {
    let repo = with_submodule();
    check(&repo, &[]).ok();
    repo.write("data/roles/web.eyaml", secrets(OLD, &[("b", "two")]));
    check(&repo, &[]).exits(1).prints("a submodule");
    repo.git(&["-C", "data/roles", "add", "."]);
    repo.git(&["-C", "data/roles", "commit", "--message=web"]);
    let json = check(&repo, &["--format=json"]).exits(1).json();
    assert_eq!(
        rows(&json["changes"], &["file", "change"]),
        ["data/roles unknown"]
    );
}

#[test]
fn leak_is_incomplete_where_a_level_reads_another_repository() {
    let repo = with_submodule();
    let mut leak = repo.eyaml(&["leak", "--key", &private_key(OLD)]);
    leak.run().exits(2).says("a level reads data/roles");
    leak.current_dir(repo.path("data/roles"))
        .run()
        .exits(1)
        .prints("a in db.eyaml");
}

#[test]
fn leak_is_incomplete_where_todays_data_does_not_parse() {
    let repo = changed();
    repo.commit_files(&[(FILE, "a: [two\n")]);
    let output = repo.run(&["leak", "--key", &private_key(OLD)]);
    output.exits(2).says("for want of valid YAML");
}

#[test]
fn a_clone_that_a_level_reads_does_not_pass_unless_it_is_left_out() {
    let repo = repo();
    let config = "version: 5\nhierarchy: [{name: all, glob: '**/*.yaml'}]\n";
    repo.commit_files(&[("hiera.yaml", config)]);
    repo.git(&["init", "tools"]);
    check(&repo, &[]).ok();
    repo.git(&["init", "data/roles"]);
    check(&repo, &[]).exits(2).says("a level reads data/roles");
    check(&repo, &["--", ":!data/roles"]).ok();
}

#[test]
fn a_bare_clone_finds_the_keys_that_its_commits_name() {
    let (repo, key) = (repo(), private_key(OLD));
    let config = format!(
        "version: 5\nhierarchy:\n- name: all\n  lookup_key: eyaml_lookup_key\n  \
         path: common.eyaml\n  options: {{pkcs7_private_key: {key}}}\n"
    );
    for _ in 0..2 {
        repo.commit_files(&[
            ("hiera.yaml", &config),
            (FILE, &secrets(OLD, &[("a", "one")])),
        ]);
    }
    repo.git(&["clone", "--mirror", ".", "../mirror"]);
    let mut check = repo.eyaml(&["diff", "--check", "HEAD~", "HEAD", "--", "*.eyaml"]);
    check
        .current_dir(repo.path("../mirror"))
        .run()
        .ok()
        .prints("reencrypted");
}

#[test]
fn a_pathspec_with_a_wildcard_reaches_into_a_submodule() {
    let repo = with_submodule();
    repo.commit_files(&[("docs/example.eyaml", "a: 1\n")]);
    repo.write("data/roles/db.eyaml", secrets(OLD, &[("a", "two")]));
    for spec in ["*.eyaml", ":/*.eyaml", ":(glob)**/*.eyaml"] {
        check(&repo, &["--", spec]).exits(1).prints("a submodule");
    }
    check(&repo, &["--", "docs/*.eyaml"]).ok();
    check(&repo, &["--", "*.eyaml", ":!data/roles"]).ok();

    repo.git(&["-C", "data/roles", "commit", "--all", "--message=two"]);
    repo.commit_files(&[]);
    check(&repo, &["HEAD~", "HEAD", "*.eyaml"]).exits(1);
}

#[test]
fn a_submodule_that_a_level_reads_is_ours_even_with_a_config_of_its_own() {
    let repo = with_submodule();
    repo.write(
        "data/roles/hiera.yaml",
        "version: 5\nhierarchy: [{name: test, path: a.yaml}]\n",
    );
    leak(&repo).exits(2).says("a level reads data/roles");
    repo.run(&["list"]).ok().prints("data/roles/db.eyaml");

    repo.git(&["clone", "--mirror", ".", "../mirror"]);
    let mut leak = repo.eyaml(&["leak", "--key", &private_key(OLD)]);
    let in_mirror = leak.current_dir(repo.path("../mirror")).run();
    in_mirror.exits(2).says("a level reads data/roles");
}

#[test]
fn a_broken_config_in_a_monorepo_does_not_pass_from_its_top() {
    for neighbour in ["README.md", "web/hiera.yaml"] {
        let (repo, sound) = (repo(), "version: 5\nhierarchy: []\n");
        repo.commit_files(&[("db/hiera.yaml", sound), (neighbour, sound)]);
        check(&repo, &[]).ok();
        repo.commit_files(&[("db/hiera.yaml", "hierarchy: [\n")]);
        repo.commit_files(&[]);
        check(&repo, &[]).exits(2).says("db/hiera.yaml");
        leak(&repo).exits(2).says("db/hiera.yaml");
        repo.git(&["switch", "--detach", "HEAD~2"]);
        check(&repo, &["main~", "main"])
            .exits(2)
            .says("db/hiera.yaml");
    }
}

#[test]
fn the_levels_of_a_revision_count_where_the_work_tree_lacks_them() {
    let repo = repo();
    let config = "version: 5\nhierarchy: [{name: all, path: all.data}]\n";
    repo.commit_files(&[("db/hiera.yaml", config), ("db/data/all.data", "a: 1\n")]);
    repo.commit_files(&[("db/data/all.data", "a: 2\n")]);
    repo.git(&["sparse-checkout", "set", "web"]);
    check(&repo, &["HEAD~", "HEAD"]).exits(1).prints("changed");
    check(&repo, &["HEAD~"]).exits(1).prints("changed");
}

#[test]
fn secrets_that_a_level_reads_and_git_ignores_do_not_pass() {
    let repo = repo();
    let config =
        "version: 5\nhierarchy: [{name: all, lookup_key: eyaml_lookup_key, glob: '*.eyaml'}]\n";
    repo.commit_files(&[
        ("hiera.yaml", config),
        (".gitignore", "local.*\n"),
        (FILE, "{}\n"),
    ]);
    repo.write("data/local.eyaml", "a: 1\n");
    repo.write("data/local.bak", secrets(NEW, &[("a", "one")]));
    check(&repo, &[]).ok();
    leak(&repo).ok();
    repo.write("data/local.eyaml", secrets(NEW, &[("a", "one")]));
    leak(&repo).exits(2).says("data/local.eyaml");
    for specs in [&[][..], &["data"], &["*.eyaml"]] {
        check(&repo, specs).exits(2).says("data/local.eyaml");
    }
    check(&repo, &[":!data/local.eyaml"]).ok();
}

#[test]
fn a_module_that_r10k_cloned_is_no_concern_of_leaks() {
    let repo = changed();
    repo.commit_files(&[(".gitignore", "modules\n")]);
    repo.git(&["init", "modules/ntp"]);
    repo.write(
        "modules/ntp/hiera.yaml",
        "version: 5\nhierarchy: [{name: all, path: all.yaml}]\n",
    );
    leak(&repo).ok();
}

#[test]
fn leak_is_incomplete_until_every_branch_is_fetched() {
    let repo = changed();
    repo.git(&["switch", "--create", "side"]);
    repo.commit_files(&[(FILE, &secrets(NEW, &[("a", "three")]))]);
    repo.git(&["switch", "main"]);
    repo.git(&["clone", "--single-branch", ".", "../clone"]);
    let mut leak = repo.eyaml(&["leak", "--key", &private_key(NEW)]);
    leak.current_dir(repo.path("../clone"));
    leak.run()
        .exits(2)
        .says("`git remote set-branches origin '*'` and `git fetch origin`");
    repo.git(&["-C", "../clone", "remote", "set-branches", "origin", "*"]);
    repo.git(&["-C", "../clone", "fetch", "origin"]);
    leak.run().exits(1).prints("origin/side");
}

#[test]
fn leak_is_incomplete_where_a_filter_hides_data() {
    let repo = changed();
    repo.commit_files(&[("files/archive.tar", "\0GITCRYPT\0noise")]);
    leak(&repo).ok();
    repo.commit_files(&[("data/private.eyaml", "\0GITCRYPT\0more noise")]);
    leak(&repo)
        .exits(2)
        .says("hides versions of data/private.eyaml");
}

#[test]
fn leak_is_incomplete_where_a_level_reads_outside_the_clone() {
    let repo = repo();
    let level = "{name: all, lookup_key: eyaml_lookup_key, path: /srv/private/all.eyaml}";
    repo.commit_files(&[("hiera.yaml", &format!("version: 5\nhierarchy: [{level}]\n"))]);
    leak(&repo).exits(2).says("/srv/private/all.eyaml");
}

#[test]
fn an_object_with_anothers_content_is_not_believed() {
    let repo = crate::support::fixtures::recrypt::two_keys();
    let swap = r#"eyaml set data/dev.eyaml a -s new; git commit -qam change
        object() { git rev-parse "$1:data/dev.eyaml" | sed 's,..,.git/objects/&/,'; }
        cp -f "$(object HEAD~)" "$(object HEAD)"
        eyaml diff --check HEAD~ HEAD $DEV"#;
    repo.shell(swap).exits(2).says("`git fsck`");
}
