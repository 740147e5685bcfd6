use std::process::Command;

use super::*;

const CONFIG: &str = "version: 5
hierarchy:
  - {name: roles, lookup_key: eyaml_lookup_key, path: 'roles/%{facts.role}.secret'}
  - {name: common, lookup_key: eyaml_lookup_key, path: roles/common.secret}
  - {name: plain, path: plain.yaml}
";

struct Scratch {
    _folder: tempfile::TempDir,
    top: PathBuf,
}

impl Scratch {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let scratch = Self {
            _folder: folder,
            top,
        };
        scratch.write(files);
        scratch
    }

    fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            std::fs::write(self.path(name), text).unwrap();
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.join(name)
    }

    fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.current_dir(&self.top).env_clear();
        git.env("PATH", std::env::var_os("PATH").unwrap());
        for setting in [
            "user.name=t",
            "user.email=t@example.com",
            "protocol.file.allow=always",
        ] {
            git.args(["-c", setting]);
        }
        let output = git.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn commit(&self, folder: &str) {
        for arguments in ["init", "add --all", "commit --message=change"] {
            self.git(&format!("-C {folder} {arguments}"));
        }
    }

    fn holding(&self, file: &str) -> Arc<Project> {
        Projects::default().holding(&self.path(file)).unwrap()
    }
}

fn gaps(project: &Project) -> Vec<(String, GapKind, bool)> {
    let row = |gap: &Gap| {
        (
            project.hiera.checkout.name_of(&gap.path),
            gap.kind,
            gap.hides_data(),
        )
    };
    project.gaps().iter().map(row).collect()
}

fn data(project: &Project) -> Vec<&str> {
    project.data().iter().map(|it| it.file.name()).collect()
}

#[test]
fn hieras_root_and_gits_differ_in_a_monorepo() {
    let repo = Scratch::with(&[
        (".git/HEAD", ""),
        ("puppet/hiera.yaml", CONFIG),
        ("puppet/site/profile/hiera.yaml", "version: 5"),
    ]);
    for file in ["puppet/data/new/a.yaml", "puppet/site/profile/data/a.yaml"] {
        let project = repo.holding(file);
        assert_eq!(project.root(), repo.path("puppet"));
        assert_eq!(project.git_root(), Some(&*repo.top));
    }
    let project = repo.holding("README.md");
    assert_eq!(project.root(), repo.top);
    assert_eq!(project.hiera.configs[0].file.name(), "puppet/hiera.yaml");
}

#[test]
fn settings_above_serve_each_hiera_config_below() {
    let settings = "keys:
  - {files: 'special/**', public_key: keys/special.pem}
  - {files: '*/data/*.{eyaml,yaml}', public_key: '$1/keys/$2.pem'}
masterless: true";
    let repo = Scratch::with(&[
        (SETTINGS_FILE, settings),
        ("web/hiera.yaml", CONFIG),
        ("db/hiera.yaml", CONFIG),
    ]);
    let project = repo.holding("web/data/a.eyaml");
    assert_eq!(project.root(), repo.top);
    assert_eq!(project.hiera.configs[0].file.name(), "web/hiera.yaml");
    assert!(project.settings().masterless && project.config_errors().is_empty());
    let key = |file| Some(project.mapped_key(&repo.path(file))?.path);
    assert_eq!(
        key("web/data/a.b.eyaml"),
        Some(repo.path("web/keys/a.b.pem"))
    );
    assert_eq!(
        key("special/data/a.eyaml"),
        Some(repo.path("keys/special.pem"))
    );
    assert_eq!(key("web/deep/data/a.eyaml"), None);
    assert!(
        repo.holding("a")
            .missing_config()
            .unwrap()
            .message
            .contains("db/hiera.yaml")
    );
}

#[test]
fn each_mistake_in_a_config_is_an_error_with_its_place() {
    for (file, text, line) in [
        (SETTINGS_FILE, "\nkyes: []", 2),
        (SETTINGS_FILE, "masterless: 'true'", 1),
        (SETTINGS_FILE, "keys: {files: a, public_key: b}", 1),
        (SETTINGS_FILE, "keys:\n- {files: '*', public_key: $2}", 2),
        (SETTINGS_FILE, "keys:\n- {files: '*'}", 2),
        (SETTINGS_FILE, "keys:\n- {files: data/, public_key: a}", 2),
        (SETTINGS_FILE, "keys:\n- {files: .eyaml, public_key: a}", 2),
        (SETTINGS_FILE, "- keys", 1),
        (".eyaml/audit.yaml", "masterless: true", 1),
        ("hiera.yaml", "version: 5\nhierarchy: 1", 2),
        ("environment.conf", "# Fine\nmodulepath site", 2),
        ("environment.conf", "\u{feff}modulepath = site", 1),
    ] {
        let repo = Scratch::with(&[("hiera.yaml", CONFIG), (file, text)]);
        let errors = repo.holding("a").config_errors();
        let at = errors
            .first()
            .and_then(|error| error.at.clone())
            .expect(text);
        assert_eq!((at.file, at.line), (file.into(), line), "{text}");
    }
}

#[test]
fn data_is_yaml_or_what_a_level_names() {
    let repo = Scratch::with(&[("hiera.yaml", CONFIG)]);
    let project = repo.holding("a");
    let is_data = |file| project.is_data(&repo.path(file));
    assert!(is_data("data/roles/db.secret") && is_data("anywhere/a.yml"));
    assert!(!is_data("data/a.secret") && !is_data("data/roles/README.md"));
    let levels = |file| {
        Vec::from_iter(
            project
                .levels_for(&repo.path(file))
                .iter()
                .map(|it| it.index),
        )
    };
    assert_eq!(levels("data/roles/db.secret"), [0]);
    assert_eq!(levels("data/roles/common.secret"), [1]);
    let why = |file| project.why_not_decrypted(&repo.path(file));
    assert!(why("data/roles/db.secret").is_none());
    assert!(
        why("data/plain.yaml")
            .unwrap()
            .message
            .contains("as ciphertext")
    );
}

#[test]
fn a_plain_level_that_every_node_reads_is_not_hidden() {
    let config = "version: 5
hierarchy:
  - {name: plain, glob: '*.yaml'}
  - {name: secrets, lookup_key: eyaml_lookup_key, path: common.yaml}";
    let repo = Scratch::with(&[("hiera.yaml", config)]);
    let why = repo
        .holding("a")
        .why_not_decrypted(&repo.path("data/common.yaml"));
    assert!(why.unwrap().message.contains("reads this file first"));
}

#[test]
fn a_clone_that_a_level_reads_is_ours_and_a_worktree_is_not() {
    let repo = Scratch::with(&[("hiera.yaml", CONFIG), ("data/plain.yaml", "")]);
    repo.commit(".");
    repo.git("worktree add .worktrees/feature");
    repo.write(&[("data/roles/db.secret", ""), ("tools/a.yaml", "")]);
    repo.commit("data/roles");
    repo.commit("tools");

    let project = repo.holding("data/roles/db.secret");
    assert_eq!(project.root(), repo.top);
    assert_eq!(repo.holding("tools/a.yaml").root(), repo.path("tools"));
    assert_eq!(
        data(&project),
        ["data/plain.yaml", "data/roles/db.secret", "hiera.yaml"]
    );
    let expected = [
        (".worktrees/feature".into(), GapKind::Foreign, false),
        ("data/roles".into(), GapKind::Nested, false),
        ("tools".into(), GapKind::Foreign, false),
    ];
    assert_eq!(gaps(&project), expected);
    let selection = Selection::of(std::slice::from_ref(&repo.top), &Projects::default());
    assert_eq!(selection.data.len(), 3);
    assert_eq!(selection.gaps.len(), 3);
}

#[test]
fn what_is_not_checked_out_is_a_gap() {
    let repo = Scratch::with(&[
        ("roles/db.secret", "a: 1"),
        ("main/hiera.yaml", CONFIG),
        ("main/data/plain.yaml", ""),
        ("main/docs/a.md", ""),
    ]);
    repo.commit("roles");
    repo.commit("main");
    repo.git("-C main submodule add ../roles data/roles");
    repo.commit("main");
    repo.git("clone main clone");
    let submodule = [("data/roles".into(), GapKind::AbsentSubmodule, true)];
    assert_eq!(gaps(&repo.holding("clone/a")), submodule);
    assert_eq!(
        gaps(&repo.holding("clone/a").at("HEAD").unwrap()),
        submodule
    );
    assert!(data(&repo.holding("main/a").at("HEAD").unwrap()).contains(&"data/roles/db.secret"));

    repo.git("-C clone sparse-checkout set manifests");
    let found = gaps(&repo.holding("clone/a"));
    assert!(
        found.contains(&("docs".into(), GapKind::Sparse, false)),
        "{found:?}"
    );
    assert!(
        found
            .iter()
            .any(|it| it.0.starts_with("data") && it.1 == GapKind::Sparse && it.2)
    );
}

#[test]
fn a_datadir_on_the_server_is_a_gap_and_an_empty_one_here_is_not() {
    let repo = Scratch::with(&[("hiera.yaml", CONFIG)]);
    assert_eq!(gaps(&repo.holding("a")), []);
    repo.write(&[(
        "hiera.yaml",
        &format!("{CONFIG}defaults: {{datadir: /srv/none, data_hash: yaml_data}}"),
    )]);
    let found = gaps(&repo.holding("a"));
    assert!(matches!(
        found[..],
        [(_, GapKind::AbsentDatadir { level: 0 }, true)]
    ));
}

#[test]
fn a_commit_has_the_names_of_the_disk_and_shares_what_git_ignores() {
    let repo = Scratch::with(&[
        (".gitignore", "modules/"),
        ("puppet/hiera.yaml", CONFIG),
        ("puppet/old.yaml", "a: old"),
        ("puppet/data/roles/gone.secret", ""),
        ("puppet/modules/ntp/hiera.yaml", "version: 5"),
    ]);
    fs::symlink("../old.yaml", repo.path("puppet/data/plain.yaml")).unwrap();
    fs::symlink("loop", repo.path("puppet/loop")).unwrap();
    repo.commit(".");
    std::fs::remove_dir_all(repo.path("puppet/data")).unwrap();
    repo.write(&[("puppet/old.yaml", "a: new"), ("puppet/new.yaml", "")]);

    let now = repo.holding("puppet/a");
    let then = now.at("HEAD").unwrap();
    let names = [
        "data/roles/gone.secret",
        "hiera.yaml",
        "modules/ntp/hiera.yaml",
        "old.yaml",
    ];
    assert_eq!(data(&then), names);
    let linked = then.hiera.checkout.file("data/plain.yaml").unwrap();
    assert_eq!(linked.path(), repo.path("puppet/old.yaml"));
    assert_eq!(linked.source().bytes(), b"a: old");
    assert!(then.hiera.checkout.file("loop").is_none());
    for revision in ["nothing", "HEAD..HEAD", "--all", "HEAD^{tree}"] {
        assert!(now.at(revision).is_err(), "{revision}");
    }
}

#[test]
fn installed_modules_follow_the_environments_own() {
    let repo = Scratch::with(&[
        ("repo/hiera.yaml", CONFIG),
        (
            "repo/environment.conf",
            "[old]\nmodulepath = x\n[main]\nmodulepath = 'site'\nmodulepath = y",
        ),
        ("repo/site/ntp/README", ""),
        ("installed/ntp/README", ""),
        ("available/apt/hiera.yaml", "version: 5"),
        ("available/apt/data/common.yaml", ""),
    ]);
    fs::symlink("../available/apt", repo.path("installed/apt")).unwrap();
    let overrides = Overrides {
        modulepath: vec![repo.path("installed")],
        ..Overrides::default()
    };
    let project = Project::open(Some(&repo.path("repo")), &overrides).unwrap();
    let modules = project
        .hiera
        .modules
        .iter()
        .map(|it| (&*it.folder, it.is_installed));
    assert_eq!(
        Vec::from_iter(modules),
        [
            ("site/ntp", false),
            (repo.path("installed/apt").to_str().unwrap(), true)
        ]
    );
    let file = repo.path("available/apt/data/common.yaml");
    assert!(data(&project).contains(&file.to_str().unwrap()));
}

#[test]
fn ignore_rules_are_gits() {
    let repo = Scratch::with(&[
        ("hiera.yaml", CONFIG),
        (".gitignore", "*.pem\n!public*\n/build/\n"),
        ("keys/.gitignore", "!test.pem"),
    ]);
    let project = repo.holding("a");
    for ignored in ["keys/private.pem", "build/public.pem", "test.pem"] {
        assert!(project.is_ignored(ignored), "{ignored}");
    }
    for kept in ["keys/public.pem", "keys/test.pem", "build", "keys/build/a"] {
        assert!(!project.is_ignored(kept), "{kept}");
    }
}

#[test]
fn the_past_holds_deleted_files_but_not_those_after_a_base() {
    let repo = Scratch::with(&[("hiera.yaml", CONFIG), ("a.pem", "first")]);
    repo.commit(".");
    repo.write(&[("a.pem", "second"), ("b.pem", "far too long")]);
    repo.commit(".");
    repo.git("rm a.pem");
    repo.commit(".");
    let found = |project: &Project| {
        let past = Past::search(project, 8, |_| true, |_| true).unwrap();
        assert!(past.is_complete);
        Vec::from_iter(past.files.iter().map(|it| it.source.bytes().to_vec()))
    };
    let project = repo.holding("a");
    assert_eq!(found(&project), [&b"first"[..], b"second"]);
    assert_eq!(found(&project.at("HEAD~2").unwrap()), [b"first"]);
}

#[test]
fn an_edit_is_read_and_not_written() {
    let repo = Scratch::with(&[("hiera.yaml", "version: 5"), ("data/plain.yaml", "")]);
    let edits = HashMap::from([(repo.path("hiera.yaml"), CONFIG.into())]);
    let edited = repo.holding("a").edited(edits);
    assert_eq!(edited.hiera.levels.len(), 3);
    assert_eq!(data(&edited), ["data/plain.yaml", "hiera.yaml"]);
    assert_eq!(repo.holding("a").hiera.levels.len(), 1);
}
