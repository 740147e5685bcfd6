//! Who controls each level of the hierarchy, and which secrets a node can obtain by lying.
//!
//! `code` turns the manifests into terms, and `influence` says who has a say in each. `reach`
//! proposes values that would open a file, `solve` finds facts that give those values, and
//! `evaluate` replays the lookup. Only what the replay delivers is reported as an exposure.

pub(crate) mod advice;
pub(crate) mod grants;
mod guess;
mod influence;
pub(crate) mod inventory;
mod levels;
pub(crate) mod model;
mod patch;
pub(crate) mod reach;
mod replay;
mod solve;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

pub(crate) use crate::compile::trace::claims::Claims;
pub(crate) use patch::Patch;
pub(crate) use verdict::{Status, Undecided, Verdict};

use self::model::Model;
use self::reach::injection::{self, Injection};
use self::reach::{Reach, Search};
use crate::hiera::{Delivered, SecretRef};
use crate::project::Project;

/// Ordered from most to least trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Trust {
    /// There is no variable.
    Static,
    /// The certificate, the server or the code decides.
    Trusted,
    /// Code that could not be analysed has a say.
    Unknown,
    /// The node has a say.
    Untrusted,
}

#[derive(Debug)]
pub(crate) struct LevelTrust {
    pub(crate) trust: Trust,
    pub(crate) variables: Vec<VariableTrust>,
}

#[derive(Debug)]
pub(crate) struct VariableTrust {
    /// As written between the braces.
    pub(crate) name: String,
    pub(crate) trust: Trust,
    /// Where its value comes from, in words.
    pub(crate) source: String,
}

/// How a node's facts get it a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Via {
    /// A fact names the file.
    Direct,
    /// A fact leads out of the level's own files.
    Traversal,
    /// A fact is part of a glob.
    Glob,
    /// A fact is the list of `mapped_paths`.
    Mapped,
    /// Code turns a fact into the variable that names the file.
    Derived,
    /// A fact works through a value of data.
    Data,
    /// A fact decides whether a secret that the node's hierarchy holds is asked for.
    Request,
}

/// A secret that a node can obtain by choosing its facts.
#[derive(Clone, Debug)]
pub(crate) struct Exposure {
    pub(crate) secret: SecretRef,
    /// The index of the level that decrypts it.
    pub(crate) level: usize,
    pub(crate) via: Via,
    pub(crate) status: Status,
    pub(crate) proof: Arc<Claims>,
    request: Request,
}

/// A lookup that a catalog makes.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    key: String,
    /// The strategy that the repository's code asks for.
    merge: Option<String>,
    /// The answer is `Sensitive`, which a catalog holds in clear but `lookup` redacts.
    is_sensitive: bool,
}

/// The secrets to change after a break-in on one machine.
#[derive(Debug)]
pub(crate) struct BlastRadius {
    pub(crate) certname: String,
    /// What it gets with no fact of its choosing.
    pub(crate) by_certificate: Vec<Delivered>,
    /// What lying adds, each secret once.
    pub(crate) by_lying: Vec<Exposure>,
    /// Why the lists may be short, a sentence each.
    pub(crate) caveats: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Analysis<'r> {
    /// One for each level of the hierarchy, in the same order.
    pub(crate) levels: Vec<LevelTrust>,
    /// Sorted, with one for each secret and each level that gives it away.
    pub(crate) exposures: Vec<Exposure>,
    /// Sorted by place.
    pub(crate) undecided: Vec<Undecided>,
    replay_flags: Vec<String>,
    pub(crate) model: Model<'r>,
    pub(crate) reaches: Vec<Reach<'r>>,
    pub(crate) injections: Vec<Injection>,
}

impl<'r> Analysis<'r> {
    pub(crate) fn of(repo: &'r Project) -> Self {
        let model = Model::new(repo);
        let reaches = Search::new(&model, None).run();
        let (injections, injected) = injection::search(&model, None, &reaches);
        Self {
            levels: repo
                .hiera
                .levels
                .iter()
                .map(|level| model.level_trust(level))
                .collect(),
            exposures: merged(injected, &reaches),
            undecided: Vec::new(),
            replay_flags: Vec::new(),
            model,
            reaches,
            injections,
        }
    }

    /// Sets the words that `lookup` needs to see the repository as this audit does, such as
    /// `--hiera-config` and its file.
    pub(crate) fn with_replay_flags(mut self, words: Vec<String>) -> Self {
        self.replay_flags = words;
        self
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match (self.exposures.is_empty(), self.undecided.is_empty()) {
            (false, _) => Verdict::Exposed,
            (true, false) => Verdict::Undecided,
            (true, true) => Verdict::Safe,
        }
    }

    /// The shell command that replays an exposure.
    pub(crate) fn replay(&self, exposure: &Exposure) -> String {
        let flags = self.replay_flags.iter();
        flags.fold(exposure.command(), |all, word| all + " " + &quoted(word))
    }

    pub(crate) fn blast_radius(
        &self,
        certname: &str,
        extensions: BTreeMap<String, String>,
    ) -> BlastRadius {
        let model = &self.model;
        let node = Claims {
            node: Some(certname.into()),
            extensions,
            is_settled: true,
            ..Claims::default()
        };
        let by_certificate = model.given_to(&node);
        let reaches = Search::new(model, Some(&node)).run();
        let (_, injected) = injection::search(model, Some(&node), &reaches);
        let mut listed: BTreeSet<_> = by_certificate
            .iter()
            .map(|each| each.secret.clone())
            .collect();
        let mut by_lying = merged(injected, &reaches);
        by_lying.retain(|exposure| listed.insert(exposure.secret.clone()));
        BlastRadius {
            certname: certname.into(),
            by_certificate,
            by_lying,
            caveats: model.caveats(&node, &reaches),
        }
    }
}

/// Where both get a secret, an injection's proof is kept: it needs no class to ask for the key.
fn merged(injected: Vec<Exposure>, reaches: &[Reach]) -> Vec<Exposure> {
    let opened = reaches.iter().flat_map(|reach| &reach.exposures).cloned();
    let mut all: Vec<_> = injected.into_iter().chain(opened).collect();
    all.sort_by(|a, b| (&a.secret, a.level).cmp(&(&b.secret, b.level)));
    all.dedup_by(|a, b| (&a.secret, a.level) == (&b.secret, b.level));
    all
}

/// A top-level key as `lookup` takes it, in quotes if it holds a dot.
fn written_key(key: &str) -> String {
    levels::dotted(&[key.into()])
}

impl Exposure {
    /// The shell command that replays it, from the repository's root.
    pub(crate) fn command(&self) -> String {
        let Self { proof, request, .. } = self;
        let (key, node) = (quoted(&written_key(&request.key)), quoted(proof.certname()));
        let facts = proof.facts_json().to_string();
        let mut command = format!("eyaml lookup {key} --node {node}");
        for (name, value) in &proof.extensions {
            command += &format!(" --extension {}", quoted(&format!("{name}={value}")));
        }
        if let Some(merge) = &request.merge {
            command += &format!(" --merge {}", quoted(merge));
        }
        if request.is_sensitive {
            command += " --unwrap";
        }
        // Some shells' `echo` would act on the backslashes of JSON.
        let print = if facts.contains('\\') {
            "printf %s"
        } else {
            "echo"
        };
        format!("{print} {} | {command} --facts -", quoted(&facts))
    }
}

/// One word for a POSIX shell.
fn quoted(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:=/".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
