//! A secret that a node obtains by lying, and the command that replays it.
//!
//! `echo '{"role":"db"}' | eyaml lookup db::password --node any-node.example.com --facts -`

use std::fmt;
use std::sync::Arc;

use super::Status;
use super::node::Node;
use crate::base::printable::shell_quoted;
use crate::hiera::SecretRef;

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

#[derive(Clone, Debug)]
pub(crate) struct Exposure {
    pub(crate) secret: SecretRef,
    /// The index of the level that decrypts it.
    pub(crate) level: usize,
    pub(crate) via: Via,
    pub(crate) status: Status,
    /// The node that was compiled.
    pub(crate) proof: Arc<Node>,
    /// The key whose lookup gives it, as `lookup` takes it.
    pub(super) key: Arc<str>,
}

impl Exposure {
    /// The shell command that replays it, with further words for `lookup`.
    pub(super) fn command(&self, flags: &[String]) -> String {
        let (key, node) = (shell_quoted(&self.key), shell_quoted(self.proof.name()));
        let facts = self.proof.facts_json().to_string();
        let mut command = format!("eyaml lookup {key} --node {node}");
        for (name, value) in &self.proof.extensions {
            command += &format!(" --extension {}", shell_quoted(&format!("{name}={value}")));
        }
        for word in flags {
            command += &format!(" {}", shell_quoted(word));
        }
        // Some shells' `echo` would act on the backslashes of JSON.
        let print = match facts.contains('\\') {
            true => "printf %s",
            false => "echo",
        };
        format!("{print} {} | {command} --facts -", shell_quoted(&facts))
    }
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
