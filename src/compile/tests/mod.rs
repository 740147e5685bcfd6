//! The evaluator against Puppet's own catalogs, and against what must hold of any catalog.

mod unknowns;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;

use super::catalog::Attribute;
use super::data::to_data;
use super::*;
use crate::base::value as base;
use crate::hiera::Overrides;
use crate::project::Project;

fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn write(root: &Path, files: &[(&str, &str)]) {
    for (path, text) in files {
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

fn open(root: &Path) -> Project {
    Project::open(Some(root), &Overrides::default()).unwrap()
}

/// Writes the samples as an environment, and has Puppet compile each.
fn sample_catalogs(root: &Path) -> String {
    let keys = project_file("testkeys/eyaml5").display().to_string();
    let config = format!(
        "version: 5\nhierarchy:\n  - name: all\n    lookup_key: eyaml_lookup_key\n    path: common.eyaml\n    \
         options: {{pkcs7_private_key: {keys}/private_key.pkcs7.pem, pkcs7_public_key: {keys}/public_key.pkcs7.pem}}\n"
    );
    let (alias, samples): (Vec<_>, Vec<_>) = include_str!("samples.pp")
        .lines()
        .partition(|line| line.starts_with("type "));
    let function =
        "function s::early(Boolean $now) >> String { if $now { return 'early' } 'late' }";
    write(
        root,
        &[
            ("hiera.yaml", &config),
            ("data/common.eyaml", include_str!("data.yaml")),
            ("modules/s/manifests/init.pp", &samples.join("\n")),
            ("modules/s/types/port.pp", &alias.concat()),
            ("modules/s/functions/early.pp", function),
        ],
    );
    let mut ruby = Command::new(project_file("scripts/with-puppet"));
    let output = ruby
        .arg("ruby")
        .arg(project_file("src/compile/tests/catalogs.rb"))
        .arg(root)
        .output();
    let output = output.expect("these tests need Puppet: run scripts/test");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// How many of Puppet's classes, lookups and resources there are, and how many we are sure of.
#[derive(Default)]
struct Tally {
    compiled: usize,
    classes: (usize, usize),
    lookups: (usize, usize),
    resources: (usize, usize),
    differences: Vec<String>,
}

/// One class's catalog, as we and Puppet have it.
struct Comparison<'c> {
    class: &'c str,
    ours: Catalog,
    theirs: &'c Json,
    /// Nothing may be unknown or merely possible.
    is_exact: bool,
    tally: &'c mut Tally,
}

impl Comparison<'_> {
    fn differ(&mut self, what: String) {
        self.tally
            .differences
            .push(format!("{}: {what}", self.class));
    }

    fn run(mut self) {
        if let Some(failure) = self.ours.failure() {
            self.differ(format!("we fail at {}: {}", failure.place, failure.reason));
        }
        self.tally.compiled += 1;
        self.lookups();
        self.resources();
    }

    fn lookups(&mut self) {
        let theirs = BTreeSet::from_iter(
            self.theirs["lookups"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it.as_str().unwrap()),
        );
        let lookups = std::mem::take(&mut self.ours.lookups);
        let sure = BTreeSet::from_iter(
            lookups
                .iter()
                .filter(|it| it.certainty == Certainty::Sure)
                .filter_map(|it| it.key.as_str()),
        );
        for key in sure.difference(&theirs) {
            self.differ(format!("Puppet does not look up {key}"));
        }
        for key in &theirs {
            self.tally.lookups.0 += 1;
            self.tally.lookups.1 += usize::from(sure.contains(key));
            if !sure.contains(key)
                && !lookups
                    .iter()
                    .any(|it| text::could_be(&text::written(&it.key), key))
            {
                self.differ(format!("we do not look up {key}"));
            }
        }
    }

    fn resources(&mut self) {
        let theirs = self.theirs["resources"].as_object().unwrap();
        let mut ours = std::mem::take(&mut self.ours.resources);
        ours.retain(|it| it.presence == Presence::Received);
        let names = Vec::from_iter(
            ours.iter()
                .map(|it| format!("{}[{}]", it.type_name, text::written(&it.title))),
        );
        for (resource, name) in ours
            .iter()
            .zip(&names)
            .filter(|(it, _)| it.certainty == Certainty::Sure)
        {
            match theirs.get(name) {
                Some(attributes) => self.attributes(resource, attributes),
                None if theirs.keys().any(|real| text::could_be(name, real)) => {}
                None => self.differ(format!("Puppet does not declare {}", resource.name())),
            }
        }
        for (name, attributes) in theirs {
            let candidates = Vec::from_iter(
                ours.iter()
                    .zip(&names)
                    .filter(|(_, it)| text::could_be(it, name))
                    .map(|(it, _)| it),
            );
            let is_sure = candidates.iter().any(|it| it.certainty == Certainty::Sure);
            let count = if name.starts_with("Class[") {
                &mut self.tally.classes
            } else {
                &mut self.tally.resources
            };
            *count = (count.0 + 1, count.1 + usize::from(is_sure));
            if candidates.is_empty() || self.is_exact && !is_sure {
                self.differ(format!("we do not declare {name}"));
            }
            let uses = Vec::from_iter(
                candidates
                    .iter()
                    .flat_map(|it| it.uses())
                    .map(|it| it.carried),
            );
            for line in secret_lines(&format!("{name}{attributes}")) {
                let mut carried = uses.iter().chain(self.ours.loose.iter());
                if !carried.any(|it| {
                    it.secret.line() == line && (!self.is_exact || it.certainty == Certainty::Sure)
                }) {
                    self.differ(format!("{name} lacks the secret of line {line}"));
                }
            }
        }
    }

    fn attributes(&mut self, resource: &Resource, theirs: &Json) {
        for Attribute { name, value, .. } in &resource.attributes {
            let real = &theirs[&**name];
            let (shown, lines) = (
                format!("{} {name}", resource.name()),
                secret_lines(&real.to_string()),
            );
            let is_wrong = |it: &Carried| {
                (self.is_exact || it.certainty == Certainty::Sure)
                    && it.form == Form::Clear
                    && !lines.contains(&it.secret.line())
            };
            if value.secrets().iter().any(is_wrong) {
                self.differ(format!("{shown} has a secret that Puppet's lacks"));
            }
            if self.is_exact
                && value.redactions().is_empty()
                    == (real.to_string().contains(base::REDACTED) && self.class != "s::operators")
            {
                self.differ(format!("{shown} is redacted for only one of us"));
            }
            // Puppet rewrites these.
            if builtin::is_metaparameter(name) || &**name == "name" {
                continue;
            }
            if !agrees(value, real) || self.is_exact && !value.is_known() && lines.is_empty() {
                self.differ(format!("{shown} is `{value}`, and Puppet's is {real}"));
            }
        }
    }
}

fn secret_lines(text: &str) -> BTreeSet<usize> {
    let numbers = text
        .split("secret")
        .skip(1)
        .filter_map(|rest| rest.split_once('x')?.0.parse().ok());
    numbers.collect()
}

/// Whether Puppet's value is one that ours allows.
fn agrees(ours: &Value, theirs: &Json) -> bool {
    match (ours.kind(), theirs) {
        (
            Kind::Unknown(..) | Kind::Type(_) | Kind::Regex(_) | Kind::Deferred(_) | Kind::Default,
            _,
        ) => true,
        // One of Apache's templates adds to an empty array in place.
        (Kind::Array(items), Json::Array(real))
            if items.is_empty() && real.iter().all(Json::is_object) =>
        {
            true
        }
        (Kind::OneOf(options), _) => options.iter().any(|it| agrees(it, theirs)),
        (Kind::Sensitive(_), _) => agrees(&ours.unwrapped(), theirs),
        (Kind::Partial(partial), Json::String(text)) => text::could_be(partial, text),
        (Kind::Array(items), Json::Array(real)) => {
            items.len() == real.len() && items.iter().zip(real).all(|(a, b)| agrees(a, b))
        }
        (Kind::Hash(entries), Json::Object(real)) => {
            let is_there = |(key, value): (&Value, &Value)| {
                agrees(value, real.get(&text::written(key)).unwrap_or(&Json::Null))
            };
            !entries.keys_are_known() || real.len() <= entries.len() && entries.iter().all(is_there)
        }
        _ => to_data(ours) == base::Value::from(theirs),
    }
}

fn compare(root: &Path, catalogs: &str, are_samples: bool) -> Tally {
    let project = open(root);
    let code = Code::new(&project.hiera);
    let facts: Json = serde_json::from_str(include_str!("facts.json")).unwrap();
    let base::Value::Map(facts) = base::Value::from(&facts) else {
        panic!("the facts are not a map");
    };
    let mut tally = Tally::default();
    for line in catalogs.lines() {
        let theirs: Json = serde_json::from_str(line).unwrap();
        let class = theirs["class"].as_str().unwrap();
        if theirs["error"].is_string() && !are_samples {
            continue;
        }
        let node = Node {
            facts: facts.clone(),
            classes: vec![(class.into(), base::Map::new())],
            ..Node::new("web1.ams.example.com")
        };
        let ours = code.compile(&node);
        if class.starts_with("s::fails") || theirs["error"].is_string() {
            if !class.starts_with("s::fails")
                || ours.failure().is_none()
                || theirs["error"].is_null()
            {
                tally.differences.push(format!(
                    "{class}: Puppet says {}, and we {:?}",
                    theirs["error"],
                    ours.failure()
                ));
            }
            continue;
        }
        let is_exact = are_samples && !class.starts_with("s::vague");
        Comparison {
            class,
            ours,
            theirs: &theirs,
            is_exact,
            tally: &mut tally,
        }
        .run();
    }
    tally
}

#[test]
fn catalogs_match_those_of_puppet() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("production");
    let samples = compare(&root, &sample_catalogs(&root), true);
    let mut differences = samples.differences;
    assert!(samples.compiled > 10, "{}", differences.join("\n"));

    if let Some(corpus) = std::env::var_os("EYAML_MODULES").map(PathBuf::from) {
        let catalogs = std::fs::read_to_string(corpus.join("catalogs.jsonl")).unwrap();
        let tally = compare(&corpus.join("production"), &catalogs, false);
        let mut report = std::io::stdout();
        writeln!(
            report,
            "Puppet compiles {} of {} classes",
            tally.compiled,
            catalogs.lines().count()
        )
        .unwrap();
        for (what, (all, sure)) in [
            ("classes", tally.classes),
            ("lookups", tally.lookups),
            ("other resources", tally.resources),
        ] {
            writeln!(
                report,
                "{all} {what} in those catalogs, of which we are sure of {sure}"
            )
            .unwrap();
        }
        differences.extend(tally.differences);
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
