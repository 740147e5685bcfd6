//! `.eyaml/repo.yaml`: what a repository says about itself.

use std::sync::Arc;

use super::fields::{Effect, Fields, Problem, Reader, Spanned};
use super::{Checkout, File, Variable, Wildcard};
use crate::base::diagnostic::Location;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::yaml::NodeId;

pub(crate) const SETTINGS_FILE: &str = ".eyaml/repo.yaml";

/// It takes all but `keys` and `masterless`, and is read after [`SETTINGS_FILE`].
pub(crate) const AUDIT_SETTINGS_FILE: &str = ".eyaml/audit.yaml";

/// An entry with a mistake is left out, and the mistake is among the `mistakes`.
#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(super) config: Option<Arc<File>>,
    pub(super) global_config: Option<Arc<File>>,
    /// Each datadir on the server, and the folder of the checkout that stands for it.
    pub(super) datadirs: Vec<(String, String)>,
    pub(crate) variables: Vec<Declared>,
    pub(crate) ignores: Vec<IgnoreEntry>,
    /// The first that matches a file wins.
    pub(crate) keys: Vec<KeyEntry>,
    /// Nodes compile their own catalogs, so lying gains them nothing.
    pub(crate) masterless: bool,
    pub(crate) mistakes: Vec<(Arc<File>, Problem)>,
}

/// Says which public key some files are for.
#[derive(Clone, Debug)]
pub(crate) struct KeyEntry {
    /// The alternatives of a glob, relative to the repository's root.
    files: Vec<Wildcard>,
    /// Relative to the root. `$1` is what the glob's first `*` matched.
    pub(crate) public_key: String,
    pub(crate) at: Location,
}

impl KeyEntry {
    /// The key's path for a file that the entry matches, both from the root.
    pub(crate) fn public_key_for(&self, name: &str) -> Option<String> {
        let captures = self.files.iter().find_map(|glob| glob.captures(name))?;
        let mut parts = self.public_key.split('$');
        let mut path = String::from(parts.next()?);
        for part in parts {
            match capture_number(part) {
                Some((number, rest)) => path.extend([captures.get(number.checked_sub(1)?)?, rest]),
                None => path.extend(["$", part]),
            }
        }
        Some(path)
    }
}

/// The digit that starts what follows a `$`, and the rest.
fn capture_number(after_dollar: &str) -> Option<(usize, &str)> {
    let (digit, rest) = after_dollar.split_at_checked(1)?;
    Some((digit.parse().ok()?, rest))
}

/// A variable that a classifier sets for every node, so that no fact can.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    /// Without any leading `::`.
    pub(crate) name: String,
    pub(crate) reason: String,
}

/// Ignores the findings of a rule that match every field that is given.
#[derive(Clone, Debug)]
pub(crate) struct IgnoreEntry {
    /// The settings file that it is written in.
    pub(crate) source: Arc<File>,
    pub(crate) rule: Spanned,
    /// A glob, relative to the repository's root.
    pub(crate) file: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) level: Option<String>,
    pub(crate) reason: String,
}

impl Settings {
    pub(super) fn read(checkout: &Checkout) -> Self {
        let mut settings = Self::default();
        for name in [SETTINGS_FILE, AUDIT_SETTINGS_FILE] {
            let Some(file) = checkout.file(name) else {
                settings.mistakes.extend(not_a_file(checkout, name));
                continue;
            };
            let data = file.data();
            let problems = match data.document() {
                Some(document) if data.fault.is_none() || !data.keys.is_empty() => {
                    let mut reader = Reader::new(document);
                    settings.fill(&mut reader, &file, name, checkout);
                    reader.problems
                }
                _ => data.fault.iter().map(Problem::from).collect(),
            };
            let located = problems.into_iter().map(|problem| (file.clone(), problem));
            settings.mistakes.extend(located);
        }
        settings
    }

    fn fill(&mut self, reader: &mut Reader, file: &Arc<File>, name: &str, checkout: &Checkout) {
        let mut known = vec!["config", "global_config", "datadirs", "variables", "ignore"];
        if name == SETTINGS_FILE {
            known.extend(["keys", "masterless"]);
        }
        let mut top = file.data().keys.clone();
        reader.refuse_others(&top, name, &known);
        reader.drop_unset(&mut top, &known);
        top.retain(|name, _| known.contains(&name.as_str()));

        let config = config_file(reader, &top, "config", checkout);
        self.config = self.config.take().or(config);
        let global_config = config_file(reader, &top, "global_config", checkout);
        self.global_config = self.global_config.take().or(global_config);
        if let Some(entry) = top.get("masterless") {
            self.masterless = reader.document.value(entry.value) == Value::Bool(true);
            if !self.masterless {
                let message = "`masterless` must be true or false";
                reader.reject(reader.span(entry.value), message, "write it without quotes");
            }
        }
        if let Some(entry) = top.get("datadirs") {
            for (server, entry) in reader.map(entry.value, "`datadirs`") {
                let folder = folder(reader, entry.value, checkout);
                self.datadirs.extend(folder.map(|folder| (server, folder)));
            }
        }
        let items = |reader: &mut Reader, name| {
            let entry = top.get(name);
            entry.map_or(Vec::new(), |entry| reader.list(entry.value, name).to_vec())
        };
        for id in items(reader, "variables") {
            self.variables.extend(declared(reader, id));
        }
        for id in items(reader, "ignore") {
            self.ignores.extend(ignore(reader, id, file));
        }
        for id in items(reader, "keys") {
            self.keys.extend(key_entry(reader, id, file, checkout));
        }
    }
}

/// A folder or a dangling link where settings should be must not pass for no settings.
fn not_a_file(checkout: &Checkout, name: &str) -> Option<(Arc<File>, Problem)> {
    checkout.tree().kind(&checkout.root().join(name))?;
    let problem = Problem {
        span: Span::default(),
        message: format!("{name} is not a file in the repository"),
        help: "make it a regular file, or remove it".into(),
        effect: Effect::Rejected,
    };
    Some((Arc::new(File::unopened(name)), problem))
}

const INSIDE_HELP: &str = "give its path from the repository's root";

fn config_file(
    reader: &mut Reader,
    top: &Fields,
    name: &str,
    checkout: &Checkout,
) -> Option<Arc<File>> {
    let path = reader.field(top, name)?;
    let file = checkout.file(&path.text);
    let file = file.filter(|file| file.path().starts_with(checkout.root()));
    if file.is_none() {
        let message = format!("`{}` is not a file in the repository", path.text);
        reader.reject(path.span, message, INSIDE_HELP);
    }
    file
}

fn folder(reader: &mut Reader, id: NodeId, checkout: &Checkout) -> Option<String> {
    let path = reader.string(id, "a datadir's folder")?;
    let fixed = match path.text.split_once("%{") {
        Some((before, _)) => before.rsplit_once('/').unwrap_or_default().0,
        None => &path.text,
    };
    let stays_inside = !path.text.starts_with('/') && path.text.split('/').all(|name| name != "..");
    if !stays_inside || !checkout.is_folder(fixed) {
        let message = format!("`{}` is not a folder in the repository", path.text);
        reader.reject(path.span, message, INSIDE_HELP);
        return None;
    }
    Some(path.text)
}

fn declared(reader: &mut Reader, id: NodeId) -> Option<Declared> {
    let entry = (id, "a declared variable");
    let fields = reader.record(id, entry.1, &["name", "reason"]);
    let name = reader.required(entry, &fields, "name");
    let reason = reader.required(entry, &fields, "reason");
    let (name, reason) = (name?, reason?);
    match Variable::parse(name.text.trim_start_matches('$')) {
        Ok(variable) if variable.keys.is_empty() && variable.name != "facts" => Some(Declared {
            name: variable.name,
            reason: reason.text,
        }),
        _ => {
            let message = format!("a classifier can't set `{}`", name.text);
            let help =
                "name a whole top-scope variable, such as `role`; `facts` is always the node's";
            reader.reject(name.span, message, help);
            None
        }
    }
}

fn ignore(reader: &mut Reader, id: NodeId, source: &Arc<File>) -> Option<IgnoreEntry> {
    let (entry, before) = ((id, "an ignore"), reader.problems.len());
    let fields = reader.record(id, entry.1, &["rule", "file", "key", "level", "reason"]);
    let rule = reader.required(entry, &fields, "rule");
    let reason = reader.required(entry, &fields, "reason");
    let mut text = |name| reader.field(&fields, name).map(|field| field.text);
    let ignore = IgnoreEntry {
        source: source.clone(),
        file: text("file"),
        key: text("key"),
        level: text("level"),
        rule: rule?,
        reason: reason?.text,
    };
    // With a misspelt field left out, it would ignore more than was meant.
    (reader.problems.len() == before).then_some(ignore)
}

fn key_entry(
    reader: &mut Reader,
    id: NodeId,
    source: &File,
    checkout: &Checkout,
) -> Option<KeyEntry> {
    let entry = (id, "an entry of `keys`");
    let fields = reader.record(id, entry.1, &["files", "public_key"]);
    let files = reader.required(entry, &fields, "files");
    let public_key = reader.required(entry, &fields, "public_key");
    let (files, public_key) = (files?, public_key?);

    // An entry that matched no file would leave its files to some other key, without a word.
    let glob = files.text.trim_start_matches("./").trim_start_matches('/');
    if glob.ends_with('/') || checkout.is_folder(glob) {
        let message = format!(
            "`{}` is a folder, and `files` is a glob of files",
            files.text
        );
        let help = format!(
            "write `{}/**` for every file in it",
            files.text.trim_end_matches('/')
        );
        reader.reject(files.span, message, &help);
        return None;
    }
    // A last `**` goes to any depth, as it does in git. In Ruby it would not.
    let globs = if glob.rsplit('/').next() == Some("**") {
        Wildcard::globs(&format!("{glob}/*"))
    } else {
        Wildcard::globs(glob)
    };
    let Some(stars) = globs.iter().map(Wildcard::stars).min() else {
        let message = format!("the glob `{}` can match nothing", files.text);
        reader.reject(files.span, message, "close its braces, or use fewer");
        return None;
    };
    let mut numbers = public_key
        .text
        .split('$')
        .skip(1)
        .filter_map(capture_number);
    if let Some((number, _)) = numbers.find(|(number, _)| !(1..=stars).contains(number)) {
        let message = format!("`{}` has no * for ${number}", files.text);
        let help = "$1 is what the first * matched, and $2 the second";
        reader.reject(public_key.span, message, help);
        return None;
    }
    Some(KeyEntry {
        files: globs,
        at: source.location(public_key.span.start),
        public_key: public_key.text,
    })
}
