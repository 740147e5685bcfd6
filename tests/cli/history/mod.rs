//! `diff`, `leak` and the git drivers, on real repositories.

mod diff;
mod gpg;
mod install;
mod leak;
mod merge;
mod recipes;
mod untrusted;

use crate::support::{Output, Run, Sandbox, private_key, token_for};

/// Three pairs in testkeys/, in the order in which a repository goes through them.
const OLD: &str = "eyaml5";
const NEW: &str = "openssl-req";
const NEWEST: &str = "pkcs8";

const FILE: &str = "data/common.eyaml";

fn old(plaintext: &str) -> String {
    token_for(OLD, plaintext)
}

fn new(plaintext: &str) -> String {
    token_for(NEW, plaintext)
}

/// A token as the value of a key, wrapped as hiera-eyaml wraps it.
fn block(token: &str) -> String {
    let lines = token
        .as_bytes()
        .chunks(60)
        .map(|line| format!("\n  {}", str::from_utf8(line).unwrap()));
    format!(">{}", String::from_iter(lines))
}

/// A file with a line for each key and plaintext.
fn secrets(pair: &str, values: &[(&str, &str)]) -> String {
    values
        .iter()
        .map(|(key, plaintext)| format!("{key}: {}\n", token_for(pair, plaintext)))
        .collect()
}

fn repo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "--quiet", "--initial-branch=main"]);
    sandbox
}

impl Sandbox {
    /// Writes some files, commits everything, and returns the commit's id.
    fn commit_files(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self.git(&["rev-parse", "HEAD"]).trim().into()
    }

    fn run_holding(&self, pairs: &[&str], arguments: &[&str]) -> Output {
        let (command, rest) = arguments.split_at(if arguments[0] == "git" { 2 } else { 1 });
        let mut eyaml = self.eyaml(command);
        for pair in pairs {
            eyaml.arg("--pkcs7-private-key").arg(private_key(pair));
        }
        eyaml.args(rest).run()
    }

    /// For a git command that may fail.
    fn try_git(&self, arguments: &[&str]) -> Output {
        self.command("git").args(arguments).run()
    }

    /// Points hiera.yaml at a pair outside the repository, and copies its public half in.
    fn use_pair(&self, pair: &str) {
        let folder = format!("../server/{pair}");
        self.copy_keys(pair, &folder);
        self.simple_hierarchy(&folder);
        self.write(
            "keys/public_key.pkcs7.pem",
            self.read(&format!("{folder}/public_key.pkcs7.pem")),
        );
    }
}

/// Some fields of each object in a JSON list, joined by spaces. A null shows as `-`.
fn rows(list: &serde_json::Value, fields: &[&str]) -> Vec<String> {
    let row = |item: &serde_json::Value| {
        Vec::from_iter(
            fields
                .iter()
                .map(|field| item[field].as_str().unwrap_or("-")),
        )
        .join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}
