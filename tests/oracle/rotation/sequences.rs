//! Drawn sequences of commands on drawn estates. After each command that exits 0, hiera-eyaml opens
//! every value with its level's key, and no key opens a level that it did not open before. After
//! each that fails, nothing has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use fastrand::Rng;
use serde_json::{Value, json};

use super::estate::Estate;
use crate::support::{PRIVATE, Run, Sandbox, project};

const ESTATES: u64 = 30;
const STEPS: usize = 7;

/// One Ruby process, for every check.
struct Server {
    process: Child,
    answers: BufReader<ChildStdout>,
}

/// For each pair on the server, the files that it opens.
type Openers = BTreeMap<String, BTreeSet<String>>;

impl Server {
    fn start(sandbox: &Sandbox) -> Self {
        let mut ruby = sandbox.command("ruby");
        ruby.arg(project("tests/oracle/rotation/server.rb"));
        let mut process = ruby
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        Self { process, answers }
    }

    /// Fails with the first file whose values are not as they should be.
    fn open(&mut self, estate: &Estate) -> Result<Openers, String> {
        let files = estate
            .files
            .iter()
            .map(|it| json!([it.path, it.level, it.variable]));
        let question = json!({
            "root": estate.sandbox.path(""),
            "server": estate.sandbox.path("../server"),
            "files": Vec::from_iter(files),
        });
        writeln!(self.process.stdin.as_mut().unwrap(), "{question}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let answer: Value = serde_json::from_str(&line).unwrap();
        let mut openers = Openers::new();
        for file in &estate.files {
            let opened = &answer[&file.path];
            if opened["values"] != json!(file.values) {
                return Err(format!("{} holds {}", file.path, opened["values"]));
            }
            for pair in opened["openers"].as_array().unwrap() {
                let files = openers.entry(pair.as_str().unwrap().into()).or_default();
                files.insert(file.path.clone());
            }
        }
        Ok(openers)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}

/// A command, and the value that it writes: its file's number, key and text.
fn draw_command(
    rng: &mut Rng,
    estate: &Estate,
    openers: &Openers,
    step: usize,
) -> (String, Option<(usize, String, String)>) {
    let number = rng.usize(..estate.files.len());
    let (file, key) = (&estate.files[number], format!("k{step}"));
    let flag = |rng: &mut Rng| match rng.bool() {
        true => {
            let pair = rng.choice(openers.keys()).unwrap();
            format!(" --pkcs7-private-key ../server/{pair}/{PRIVATE}")
        }
        false => String::new(),
    };
    match rng.u8(..10) {
        0..4 => {
            let mut line = format!(
                "rotate --to ../new{step} --server-dir {}/new{step}",
                estate.server
            );
            match rng.u8(..6) {
                0..3 => line += &format!(" --level {}", file.level),
                3 => line += &format!(" --exclude {}", file.path),
                _ => {}
            }
            (line + &flag(rng), None)
        }
        4 => (format!("recrypt data{}", flag(rng)), None),
        5 => (format!("recrypt {}{}", file.path, flag(rng)), None),
        6 => {
            let from = rng.choice(&estate.files).unwrap();
            let line = format!("cp {} a {} {key}", from.path, file.path);
            (line, Some((number, key, from.values["a"].clone())))
        }
        7 => (
            format!("edit {}", file.path),
            Some((number, key, "edited".into())),
        ),
        _ => {
            let line = format!("set {} {key} -s fresh", file.path);
            (line, Some((number, key, "fresh".into())))
        }
    }
}

/// Returns the names of the commands that exited 0.
fn run_estate(seed: u64, server: &mut Server) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let mut estate = Estate::draw(&mut rng);
    let mut openers = server.open(&estate).unwrap();
    let (mut story, mut done) = (format!("seed {seed}\n"), Vec::new());
    let could_verify = estate.sandbox.run(&["verify"]).code == Some(0);
    for step in 0..STEPS {
        let (line, written) = draw_command(&mut rng, &estate, &openers, step);
        let words = Vec::from_iter(line.split(' '));

        let mut command = estate.sandbox.eyaml(&words);
        let editor = format!("sh -c 'echo \"k{step}: DEC::PKCS7[edited]!\" >> \"$0\"'");
        let output = command.env("EDITOR", editor).run();
        story += &format!(
            "$ eyaml {line}\n{}(exit {:?})\n",
            output.stderr, output.code
        );
        let changes = "git status --short; [ ! -d .trees ] || git -C .trees/feature status --short";
        if output.code != Some(0) {
            assert_eq!(output.code, Some(1), "{story}");
            assert_eq!(estate.shell(changes), "", "{story}");
            continue;
        }
        if words[0] == "rotate" {
            let keep = if rng.bool() {
                "../home/.eyaml/keys"
            } else {
                "../tmp"
            };
            estate.shell(&format!(
                "mkdir -p {keep}; cp -R ../new{step} ../server; cp -R ../new{step} {keep}"
            ));
        }
        if let Some((number, key, text)) = &written {
            estate.files[*number]
                .values
                .insert(key.clone(), text.clone());
        }
        let after = match server.open(&estate) {
            Ok(after) => after,
            // The config's key is obeyed by `recrypt`, and by the others where the repository has
            // none. `verify` can't always know better, but nobody may be left unwarned.
            Err(_)
                if estate.has_stale_config
                    && words[0] != "rotate"
                    && output.stderr.contains("warning") =>
            {
                estate.shell("git submodule -q foreach git checkout -q .; git checkout -q .");
                if let Some((number, key, _)) = written {
                    estate.files[number].values.remove(&key);
                }
                continue;
            }
            Err(problem) => panic!("{problem}\n{story}"),
        };
        for (pair, files) in &after {
            let is_within = |before: &BTreeSet<String>| files.is_subset(before);
            let is_narrow = openers
                .get(pair)
                .map_or_else(|| openers.values().any(is_within), is_within);
            assert!(is_narrow, "{pair} now opens {files:?}\n{story}");
        }
        let verified = estate.sandbox.run(&["verify"]);
        // `verify` can't be done where neither half of a key is at hand. With no public key in the
        // repository, it has to believe the config's.
        let is_keyless = verified.code == Some(2) && !(could_verify && estate.has_public_keys);
        let is_misled = estate.has_stale_config && !estate.has_public_keys;
        assert!(
            verified.code == Some(0) || is_keyless || is_misled,
            "{verified}\n{story}"
        );
        estate.shell("git submodule -q foreach git commit -qam step --allow-empty; git add -A; git commit -qm step --allow-empty");
        assert_eq!(estate.shell(changes), "", "{story}");
        openers = after;
        done.push(words[0].into());
    }
    done
}

#[test]
fn no_command_locks_a_level_out_or_lets_a_key_in() {
    let home = Sandbox::new();
    let mut server = Server::start(&home);
    let done = Vec::from_iter((0..ESTATES).flat_map(|seed| run_estate(seed, &mut server)));
    for name in ["rotate", "recrypt", "set", "cp", "edit"] {
        let times = done.iter().filter(|it| *it == name).count();
        assert!(times >= 5, "{name} succeeded only {times} times");
    }
}
