//! Points the levels that move at the new pair.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Run;
use super::levels::{Slot, Standing};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Source;
use crate::hiera::{Layer, Level};
use crate::keys::{Half, KeyOption};
use crate::recrypt::readers::named;
use crate::sys::fs;
use crate::yaml::{self, Document, Kind, NodeId, Style};

/// Without both keys, `recrypt` would keep the data under the one that hiera.yaml names.
const MOVE_DATA: &str = "move that data with `eyaml recrypt DIR --pkcs7-private-key OLD_KEY \
                         --pkcs7-public-key NEW_CERTIFICATE`";

#[derive(Default)]
pub(super) struct Switch {
    /// For each config file, the new text of the key paths in it.
    pub(super) paths: BTreeMap<PathBuf, BTreeMap<NodeId, String>>,
    /// Why one commit can't do the whole rotation.
    pub(super) caveats: Vec<String>,
    /// Levels that keep their key, and why.
    pub(super) left_alone: Vec<String>,
}

impl Switch {
    pub(super) fn plan(run: &Run<'_>) -> Result<Self, Diagnostics> {
        let mut switch = Self::default();
        for slot in run.levels.moving() {
            switch.add(run, slot)?;
        }
        let mut errors = Diagnostics::default();
        for slot in run
            .levels
            .slots
            .iter()
            .filter(|it| it.standing != Standing::Moves)
        {
            if let Err(error) = switch.leave(run, slot) {
                errors.add(error);
            }
        }
        errors.into_result()?;
        check_server_dir(run)?;
        Ok(switch)
    }

    fn add(&mut self, run: &Run<'_>, slot: &Slot<'_>) -> Result<(), Diagnostic> {
        let (level, name) = (slot.key.level, named([slot.name()]));
        let mut halves = slot.key.private.iter().chain(&slot.key.public);
        if halves
            .clone()
            .any(|it| it.varies_by_node || it.filled != it.written)
        {
            let error =
                format!("the key path of {name} holds a variable, so it stands for several keys");
            return Err(at(level, error).help(
                "move one key's files with `eyaml recrypt FILE --pkcs7-private-key OLD_KEY \
                 --pkcs7-public-key CERTIFICATE`, then replace that pair on the servers as you \
                 deploy, and its copy in the repository",
            ));
        }
        let (config, root) = (level.config.file.path(), run.project.root());
        if !config.starts_with(root) {
            self.caveat(format!(
                "{} is a hiera.yaml outside this repository: switch its key paths yourself, as the \
                 new data is deployed",
                config.display()
            ));
            return Ok(());
        }
        if level.config.layer == Layer::Global {
            self.caveat(format!(
                "{} is a global hiera.yaml, which every environment shares: rotate every branch, \
                 then deploy them all together with it",
                fs::relative(config, root).display()
            ));
        }
        if let Some(variable) = halves.clone().find(|it| it.written.starts_with('$')) {
            self.caveat(format!(
                "{name} takes its key from the variable {}: change that on each server as you deploy",
                variable.written
            ));
        }
        if halves.any(|it| it.written.contains("%{")) && !run.job.server_dir.contains("%{") {
            self.caveat(format!(
                "the key path of {name} held a variable, and is now fixed: if environments had \
                 keys of their own, give each branch its own --to and --server-dir"
            ));
        }
        for half in Half::BOTH {
            let new = run.job.server_path(half);
            if let Some(option) = level.option(half.option())
                && option.value.as_str() != Some(&new)
            {
                let paths = self.paths.entry(config.into()).or_default();
                paths.insert(option.node, new);
            }
        }
        Ok(())
    }

    /// Fails if a level that stays would be switched all the same, through `defaults` or an anchor.
    fn leave(&mut self, run: &Run<'_>, slot: &Slot<'_>) -> Result<(), Diagnostic> {
        let (level, name, key) = (slot.key.level, named([slot.name()]), slot.key_name());
        let (is_dragged, data) = (self.changes_a_key_of(level), &level.datadir.written);
        let own_options =
            "give it `options` of its own in hiera.yaml, with the key paths that it has now";
        let had_the_key = slot.under.is_none_or(|key| run.is_retired(key));
        let is_excluded = run.is_excluded(&run.project.hiera.fixed_datadir(level));
        match slot.standing {
            Standing::DataElsewhere if is_dragged && is_excluded => self.caveat(format!(
                "{name} keeps its data outside this repository, in {data}, and shares the key paths \
                 that change: {MOVE_DATA}, and deploy the two together"
            )),
            Standing::DataElsewhere if is_dragged => {
                let error = format!(
                    "{name} shares the key paths that would change, but its data, in {data}, is not \
                     here to move with them"
                );
                return Err(at(level, error).help(own_options));
            }
            _ if is_dragged => {
                let error = format!("{name} keeps its key, but shares a key path with one that moves");
                return Err(at(level, error).help(format!("{own_options}, or move it too with --level")));
            }
            Standing::DataElsewhere if had_the_key => self.caveat(format!(
                "{name} keeps its data outside this repository, in {data}, and stays on its key: \
                 {MOVE_DATA}, and switch its key paths as you deploy it"
            )),
            Standing::Fetched if had_the_key => self.caveat(format!(
                "{name} is in {}, which git ignores, and stays on its key: rotate that module in \
                 its own repository",
                level.config.file.name()
            )),
            _ if run.levels.moving().any(|it| it.under.is_some() && it.under == slot.under) => {
                self.left_alone.push(format!("{name} stays on the old key, {key}"));
            }
            _ if slot.under.is_none() && !slot.has_values() => self.left_alone.push(format!(
                "{name} has no value yet, and its key, {key}, is not on this machine"
            )),
            _ => {
                let key = slot.key.private.as_ref().map_or(key, |it| &it.written);
                let line = format!("{name} is under another key, {key}");
                if self.left_alone.last() != Some(&line) {
                    self.left_alone.push(line);
                }
            }
        }
        Ok(())
    }

    pub(super) fn caveat(&mut self, text: String) {
        if !self.caveats.contains(&text) {
            self.caveats.push(text);
        }
    }

    fn changes_a_key_of(&self, level: &Level) -> bool {
        let changed = self.paths.get(level.config.file.path());
        let mut options = Half::BOTH
            .into_iter()
            .filter_map(|it| level.option(it.option()));
        options.any(|option| changed.is_some_and(|changed| changed.contains_key(&option.node)))
    }
}

/// Installing the new pair must not overwrite a key that stays in use.
fn check_server_dir(run: &Run<'_>) -> Result<(), Diagnostic> {
    let help = "give --server-dir a folder that no other key is in";
    for half in Half::BOTH {
        let path = run.job.server_path(half);
        let names_it = |slot: &&Slot<'_>| {
            let option = slot.key.half(half);
            slot.standing != Standing::Moves
                && slot.under != Some(run.new.public.fingerprint())
                && option.is_some_and(|it| Path::new(&it.filled) == Path::new(&path))
        };
        if let Some(slot) = run.levels.slots.iter().find(names_it) {
            let error = format!(
                "{path} is the key of {}, which keeps it",
                named([slot.name()])
            );
            return Err(Diagnostic::new(error).help(help));
        }
    }
    let here = KeyOption::at(run.project.root(), &run.job.server_path(Half::Private)).here;
    match here.and_then(|source| run.job.keys.load_private(&source).ok()) {
        Some(key)
            if key.fingerprint() != run.new.public.fingerprint()
                && !run.is_retired(key.fingerprint()) =>
        {
            let error = format!("{} holds another key than the one in --to", key.source());
            Err(Diagnostic::new(error).help(help))
        }
        _ => Ok(()),
    }
}

fn at(level: &Level, message: String) -> Diagnostic {
    Diagnostic::new(message).at(level.config.file.location(level.name_span.start))
}

/// Replaces the text of some scalars, keeping anchors, comments and quotes.
pub(super) fn with_paths(config: &Source, paths: &BTreeMap<NodeId, String>) -> Option<Source> {
    let document = Document::read(config).ok()?;
    let mut replacements = Vec::new();
    for (id, node) in document.nodes() {
        let (Some(path), Kind::Scalar { style, .. }) = (paths.get(&id), &node.kind) else {
            continue;
        };
        let mut span = document.content_span(id, config.bytes());
        span.end = span.start + config.slice(span).trim_ascii_end().len();
        let is_simple =
            *yaml::inline_text(path) == **path && !path.contains([',', '[', ']', '{', '}']);
        replacements.push((
            span,
            match style {
                Style::SingleQuoted => format!("'{}'", path.replace('\'', "''")),
                Style::Plain if is_simple => path.clone(),
                _ => serde_json::to_string(path).ok()?,
            },
        ));
    }
    let changed = config.splice(replacements);
    let after = Document::read(&changed).ok()?;
    let is_right = after.nodes().count() == document.nodes().count()
        && paths.iter().all(|(&id, path)| after.text(id) == Some(path));
    is_right.then_some(changed)
}
