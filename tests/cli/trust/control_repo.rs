//! Builds a control repository from a short description, and audits it.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::{PRIVATE, PUBLIC, Sandbox, project, token};

/// The fields are explained in tests/cases/README.md.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
pub(super) struct Layout {
    pub(super) levels: Vec<Value>,
    pub(super) secrets: Vec<String>,
    pub(super) site: Option<String>,
    pub(super) files: BTreeMap<String, String>,
}

pub(super) struct ControlRepo {
    pub(super) name: String,
    pub(super) sandbox: Sandbox,
    /// Each file's text, with its secrets still in clear.
    pub(super) texts: BTreeMap<String, String>,
    pub(super) report: Value,
}

pub(super) fn placeholder() -> Regex {
    Regex::new("@@ENC:(.*?)@@").unwrap()
}

impl Layout {
    pub(super) fn from_yaml(text: &str) -> Self {
        serde_yaml::from_str(text).unwrap()
    }

    fn texts(&self) -> BTreeMap<String, String> {
        let mut texts = BTreeMap::new();
        let levels: Vec<_> = self.levels.iter().enumerate().map(level).collect();
        let config = serde_yaml::to_string(&json!({"version": 5, "hierarchy": levels}));
        texts.insert("hiera.yaml".to_owned(), config.unwrap());
        texts.extend(
            self.site
                .clone()
                .map(|site| ("manifests/site.pp".into(), site)),
        );
        for file in &self.secrets {
            let stem = file.rsplit_once('.').unwrap().0;
            let class = stem.replace(|c: char| !c.is_alphanumeric(), "_");
            let text = match file.ends_with(".keep") {
                true => String::new(),
                false => format!(
                    "{}::key: @@ENC:secret of {file}.@@\n",
                    class.trim_matches('_')
                ),
            };
            texts.insert(under_data(file), text);
        }
        texts.extend(self.files.clone());
        texts
    }

    pub(super) fn write(&self) -> Sandbox {
        let (sandbox, placeholder) = (Sandbox::new(), placeholder());
        let keys = project("testkeys/eyaml5").display().to_string();
        for (path, text) in self.texts() {
            let text = placeholder.replace_all(&text, |found: &Captures| token(&found[1]));
            sandbox.write(&path, text.replace("@@KEYS@@", &keys));
        }
        sandbox
    }

    pub(super) fn audit(&self, name: &str) -> ControlRepo {
        let sandbox = self.write();
        let output = sandbox.run(&["audit", ".", "--format", "json"]);
        assert!(
            matches!(output.code, Some(0 | 1)),
            "{name}: {}",
            output.stderr
        );
        ControlRepo {
            name: name.to_owned(),
            report: output.json(),
            texts: self.texts(),
            sandbox,
        }
    }
}

pub(super) fn under_data(file: &str) -> String {
    file.strip_prefix("../")
        .map_or(format!("data/{file}"), str::to_owned)
}

fn level((index, short): (usize, &Value)) -> Value {
    let mut level = match short {
        Value::Object(fields) => fields.clone(),
        path => [("path".to_owned(), path.clone())].into_iter().collect(),
    };
    level.insert("name".into(), format!("L{}", index + 1).into());
    if level.remove("plain").is_some() {
        level.insert("data_hash".into(), "yaml_data".into());
    } else {
        let keys = level.remove("keys").unwrap_or("@@KEYS@@".into());
        let path = |file| format!("{}/{file}", keys.as_str().unwrap());
        let options = json!({"pkcs7_private_key": path(PRIVATE), "pkcs7_public_key": path(PUBLIC)});
        level.insert("lookup_key".into(), "eyaml_lookup_key".into());
        level.insert("options".into(), options);
    }
    level.into()
}

impl ControlRepo {
    pub(super) fn list(&self, field: &str) -> &[Value] {
        self.report[field].as_array().unwrap()
    }

    pub(super) fn fires(&self, rule: &str) -> bool {
        self.list("findings")
            .iter()
            .any(|finding| finding["rule"] == rule)
    }

    /// The plaintext of an exposure, or of an entry of `secrets`.
    pub(super) fn plaintext(&self, entry: &Value) -> String {
        let is_it =
            |secret: &&Value| secret["file"] == entry["file"] && secret["key"] == entry["key"];
        let line = self.list("secrets").iter().find(is_it).unwrap()["line"].as_u64();
        let text = &self.texts[entry["file"].as_str().unwrap()];
        let line = text.lines().nth(line.unwrap() as usize - 1).unwrap();
        placeholder().captures(line).unwrap()[1].to_owned()
    }
}
