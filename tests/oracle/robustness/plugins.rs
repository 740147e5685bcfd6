//! hiera-eyaml's plugins, through tests/support/toy.rb.

use std::process::Command;

use serde_json::json;

use crate::support::{Output, Run, Sandbox, project, token};

const SECRET: &str = "hunter-two";
/// Its body's length is no multiple of four, so reading it as base64 would lose a byte.
const TOKEN: &str = "ENC[ToY,01425f445e4f58075e5d45]";
const FILE: &str = "data/common.eyaml";

/// The plugin is installed as a gem, and each start of Ruby is counted.
struct Laptop(Sandbox);

impl Laptop {
    fn new() -> Self {
        let sandbox = Sandbox::with_keys();
        let folder = "../gems/gems/toy-1.2/lib/hiera/backend/eyaml/encryptors";
        let plugin = std::fs::read(project("tests/support/toy.rb")).unwrap();
        sandbox.write(&format!("{folder}/toy.rb"), plugin);
        sandbox.write(
            &format!("{folder}/toy/eyaml_init.rb"),
            "require 'hiera/backend/eyaml/encryptors/toy'\nHiera::Backend::Eyaml::Encryptors::Toy.register\n",
        );
        sandbox.write(
            "../gems/specifications/toy-1.2.gemspec",
            "Gem::Specification.new { |gem| gem.name = 'toy'; gem.version = '1.2' }\n",
        );
        sandbox.write("../starts", "");
        sandbox.script(
            "../ruby",
            "printf . >> \"$HOME/../starts\"; exec ruby \"$@\"",
        );
        sandbox.simple_hierarchy("keys");
        sandbox.write(FILE, format!("a: {TOKEN}\nb: {}\n", token("native")));
        Self(sandbox)
    }

    fn with_gems(&self, mut command: Command) -> Command {
        command
            .env("GEM_HOME", self.0.path("../gems"))
            .env("EYAML_RUBY", self.0.path("../ruby"));
        command
    }

    /// With no terminal, even where the tests run at one.
    fn eyaml(&self, line: &str) -> Command {
        let mut command = self.with_gems(self.0.command("setsid"));
        command.args(["--wait", "eyaml"]).args(line.split(' '));
        command
    }

    #[track_caller]
    fn run(&self, line: &str, starts: usize) -> Output {
        self.0.write("../starts", "");
        let output = self.eyaml(line).run();
        assert_eq!(self.0.read("../starts").len(), starts, "{output}");
        output
    }
}

#[test]
fn values_and_options_agree_with_hiera_eyaml() {
    let laptop = Laptop::new();
    for options in ["", " --toy-mask 7", " --toy-mask=7 --toy-backwards"] {
        let line = format!("encrypt -n toy -s {SECRET} -o string{options}");
        let ruby = laptop.0.ruby_eyaml(&Vec::from_iter(line.split(' ')));
        let token = laptop.with_gems(ruby).run().ok().stdout();
        assert_eq!(laptop.run(&line, 1).ok().stdout().trim(), token.trim());
        let line = format!("decrypt -s {}{options}", token.trim().replace("ToY", "toy"));
        assert_eq!(laptop.run(&line, 1).ok().stdout().trim(), SECRET);
    }
}

#[test]
fn diff_and_leak_start_a_plugin_only_when_asked() {
    let laptop = Laptop::new();
    laptop.0.git(&["init"]);
    laptop
        .0
        .commit_files(&[(FILE, &format!("a: {}\n", token(SECRET)))]);
    laptop.0.commit_files(&[(FILE, &format!("a: {TOKEN}\n"))]);
    let (diff, leak) = (
        "diff --check HEAD~",
        "leak --key keys/private_key.pkcs7.pem",
    );
    for line in [diff, leak] {
        laptop
            .run(line, 0)
            .exits(1)
            .prints("1 unknown")
            .says("--plugins");
    }
    laptop
        .run(&format!("{diff} --plugins"), 1)
        .ok()
        .prints("reencrypted");
    laptop
        .run(&format!("{leak} --plugins"), 1)
        .exits(1)
        .prints("1 in use");
}

#[test]
fn a_token_with_no_tag_is_the_named_plugins() {
    let laptop = Laptop::new();
    laptop
        .0
        .write(FILE, format!("a: {}\n", TOKEN.replace("ToY,", "")));
    laptop.run(&format!("mv {FILE} a {FILE} b -n toy"), 0).ok();
    let opened = laptop.run(&format!("get {FILE} b -n toy"), 1);
    assert_eq!(opened.ok().stdout(), SECRET);
    laptop
        .run("decrypt -n toy -s ENC[PKCS7,014b4849]", 0)
        .exits(1);
}

#[test]
fn puppet_opens_what_set_and_recrypt_wrote() {
    let laptop = Laptop::new();
    laptop
        .run(&format!("set {FILE} c -n toy -s pässword"), 1)
        .ok();
    laptop.run("recrypt data -d toy", 1).ok();
    assert_eq!(laptop.0.read(FILE).matches("ENC[ToY,").count(), 3);
    // Puppet applies no defaults.
    let config = laptop.0.read("hiera.yaml") + "      toy_mask: 42\n";
    laptop.0.write("hiera.yaml", config);
    laptop.0.write(
        "data/all.eyaml",
        "all: [\"%{lookup('a')}\", \"%{lookup('b')}\", \"%{lookup('c')}\"]\n",
    );
    let mut puppet = laptop.with_gems(laptop.0.puppet("all", &json!({})));
    let delivered = puppet.args(["--render-as", "json"]).run().ok().json();
    assert_eq!(delivered, json!([SECRET, "native", "pässword"]));

    laptop.run("recrypt data -d pkcs7", 1).ok();
    let values = laptop
        .run(&format!("get {FILE} --format json"), 0)
        .ok()
        .json();
    assert_eq!(values, json!({"a": SECRET, "b": "native", "c": "pässword"}));
}

#[test]
fn only_commands_that_may_and_must_start_ruby_do() {
    let laptop = Laptop::new();
    laptop.0.git(&["init", "-q"]);
    laptop.0.git(&["add", "data", "hiera.yaml"]);
    laptop.0.git(&["commit", "-qm", "first"]);
    laptop
        .0
        .write(FILE, laptop.0.read(FILE).replace("ToY,01", "ToY,02"));
    let textconv = format!("git textconv {FILE}");
    let get = format!("get {FILE} b");
    let set = format!("set {FILE} b -s native");
    for line in [
        "audit",
        "access",
        "verify",
        "diff",
        "list --reused",
        "scan hiera.yaml",
        "version",
        "leak --key keys/private_key.pkcs7.pem",
        "encrypt -s a",
        "encrypt --pkcs7-privte-key a",
        "audit --toy-mask 1",
        "verify --toy-mask 1",
        &textconv,
        &get,
        &set,
    ] {
        laptop.run(line, 0);
    }
    laptop.run("audit --plugins", 0).exits(2);
    laptop.run("diff --toy-mask 1", 0).says("add --plugins");
    laptop.run("diff", 0).prints("unknown");
    laptop.run("diff --plugins --check", 1).ok();
    laptop.run("verify --plugins --toy-mask 42", 1).ok();
    laptop.run("list --reused --plugins", 1).ok();
    laptop.0.write("../log", SECRET);
    laptop.run("scan ../log --plugins", 1).exits(1);
    laptop.run("lookup a --node web1", 1).ok().prints(SECRET);
}

#[test]
fn options_come_from_the_user_and_never_from_a_clone() {
    let laptop = Laptop::new();
    let get = |flags: &str| laptop.run(&format!("get {FILE} a{flags}"), 1).ok();
    laptop.0.write(".eyaml/config.yaml", "toy_habit: crash\n");
    laptop.0.write(
        "hiera.yaml",
        laptop.0.read("hiera.yaml") + "      toy_habit: crash\n",
    );
    get("").prints(SECRET);
    laptop
        .0
        .write("../home/.eyaml/config.yaml", "toy_backwards: true\n");
    get("").prints("owt-retnuh");
    get(" --no-toy-backwards").prints(SECRET);
    let as_ruby_reads_it = "toy_backwards: no\ntoy_mask: 052\n";
    laptop
        .0
        .write("../home/.eyaml/config.yaml", as_ruby_reads_it);
    get("").prints(SECRET);
}

#[test]
fn help_version_and_createkeys_reach_the_plugin() {
    let laptop = Laptop::new();
    for line in ["createkeys --help", "help createkeys"] {
        laptop
            .run(line, 1)
            .ok()
            .prints("--toy-mask <N>")
            .prints("Byte to XOR with [default: 42]")
            .hides("8675");
    }
    laptop
        .run("version -t --toy-habit calm --toy-token s.abc", 1)
        .ok()
        .says("hiera-eyaml-toy (gem): 1.2")
        .says("toy_mask = (Integer) 42")
        .says("toy_habit = (String) calm")
        .hides("s.abc")
        .hides("8675");
    laptop
        .run("createkeys -n toy --toy-mask 9", 1)
        .ok()
        .says("made a key of 9");
    laptop
        .run("encrypt -n toy -s a --toy-mask nine", 1)
        .exits(2);
    laptop
        .run("encrypt -n toy -s a --toy-masks 9", 1)
        .exits(2)
        .says("--toy-mask'");
}

#[test]
fn a_plugin_that_misbehaves_loses_nothing_and_leaks_nothing() {
    let laptop = Laptop::new();
    laptop
        .0
        .write("data/other.eyaml", format!("c: {}\n", token(SECRET)));
    let before = laptop.0.snapshot("");
    for (habit, message) in [
        ("quote", "raised Exception at "),
        ("refuse", "failed: toy_key is not set"),
        ("abort", "raised SystemExit"),
        ("ask", "there is no terminal"),
        ("shrug", "there is no terminal"),
        ("tty", "there is no terminal"),
        ("crash", "crashed"),
        ("orphan", "crashed"),
        ("hang", "gave no answer"),
    ] {
        for line in ["recrypt data -d pkcs7", "recrypt data/other.eyaml -d toy"] {
            let mut command = laptop.eyaml(&format!("{line} -t --toy-habit {habit}"));
            if habit == "hang" {
                command.env("EYAML_PLUGIN_TIMEOUT", "5");
            }
            command.run().exits(1).says(message).hides(SECRET);
        }
    }
    let encrypt = |habit| {
        laptop.run(
            &format!("encrypt -n toy -s {SECRET} -o string --toy-habit {habit}"),
            1,
        )
    };
    encrypt("garble").exits(1).says("can't be used");
    for habit in ["print", "litter", "fork"] {
        assert_eq!(encrypt(habit).ok().hides(SECRET).stdout().trim(), TOKEN);
    }
    assert_eq!(laptop.0.snapshot(""), before);
    assert!(laptop.0.snapshot("../tmp").is_empty());
}

#[test]
fn no_value_is_replaced_by_one_that_the_plugin_cannot_read_back() {
    let laptop = Laptop::new();
    let before = laptop.0.read(FILE) + "c: clear\n";
    laptop.0.write(FILE, &before);
    let editor = laptop
        .0
        .script("../editor", "sed -i s/hunter/gatherer/ \"$1\"");
    for line in [
        "recrypt data -d toy".into(),
        format!("mv {FILE} b data/other.eyaml -n toy"),
        format!("seal {FILE} c -n toy"),
        format!("edit {FILE}"),
    ] {
        let mut command = laptop.eyaml(&format!("{line} --toy-habit lose"));
        command
            .env("EDITOR", &editor)
            .run()
            .exits(1)
            .says("could not read back");
        assert_eq!(laptop.0.read(FILE), before);
    }
}

#[test]
fn a_plugin_may_ask_at_a_terminal() {
    let laptop = Laptop::new();
    for habit in ["ask", "highline"] {
        let arguments = ["encrypt", "-n", "toy", "-s", SECRET, "--toy-habit", habit];
        let mut session = Sandbox::on_terminal(laptop.with_gems(laptop.0.eyaml(&arguments)));
        assert!(!session.exp_string("Mask: ").unwrap().contains(SECRET));
        session.send_line("42").unwrap();
        session.exp_string(TOKEN).unwrap();
    }
}

#[test]
fn edit_saves_through_a_plugin_and_keeps_the_work_if_it_fails() {
    let laptop = Laptop::new();
    let edit = |line: &str, editor: &str| {
        let mut command = laptop.eyaml(line);
        command
            .env("EDITOR", laptop.0.script("../editor", editor))
            .run()
    };
    edit(&format!("edit {FILE}"), "sed -i s/hunter/gatherer/ \"$1\"").ok();
    laptop
        .run(&format!("get {FILE} a"), 1)
        .ok()
        .prints("gatherer-two");
    assert!(laptop.0.read(FILE).contains("ENC[ToY,"));

    // This user has no key but the plugin's.
    std::fs::remove_dir_all(laptop.0.path("keys")).unwrap();
    let add = "echo 'c: DEC::ToY[typed-work]!' >> \"$1\"";
    edit("edit data/new.eyaml -n toy --toy-habit crash", add)
        .exits(1)
        .says("kept, encrypted");
    let files = laptop.0.snapshot("../");
    let is_kept = |path: &&std::path::PathBuf| path.to_str().unwrap().contains(".unsaved-");
    let kept = files.keys().find(is_kept).unwrap();
    assert!(!String::from_utf8_lossy(&files[kept]).contains("typed-work"));
    edit(
        &format!("edit data/new.eyaml --resume {}", kept.display()),
        "true",
    )
    .ok();
    laptop
        .run("get data/new.eyaml c", 1)
        .ok()
        .prints("typed-work");
}

#[test]
fn with_no_such_plugin_a_value_is_kept_and_not_opened() {
    let laptop = Laptop::new();
    laptop.0.write(FILE, "a: ENC[ABSENT,AAAA]\n");
    let line = format!("decrypt -f {FILE}");
    laptop.run(&line, 1).exits(1).says("--skip-method ABSENT");
    laptop.run(&format!("{line} --skip-method absent"), 0).ok();
    let mut no_ruby = laptop.0.eyaml(&["decrypt", "-f", FILE]);
    no_ruby
        .env("PATH", "/nonexistent")
        .run()
        .exits(1)
        .says("--skip-method ABSENT");
    no_ruby
        .env("EYAML_RUBY", "/nonexistent")
        .run()
        .exits(1)
        .says("cannot run /nonexistent");
}
