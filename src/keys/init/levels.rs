//! Adds the first encrypted levels to a hiera.yaml, and changes nothing else in it.

use std::path::Path;

use crate::base::source::{Source, Span};
use crate::base::value::{Map, Value};
use crate::keys::Half;
use crate::yaml::{Document, Kind};

/// Each is chosen by the node's certificate, so no fact can lead a node to another's secrets.
const LEVELS: [(&str, &str); 3] = [
    ("Node secrets", "nodes/%{trusted.certname}.eyaml"),
    ("Role secrets", "roles/%{trusted.extensions.pp_role}.eyaml"),
    ("Common secrets", "common.eyaml"),
];

/// The level that Puppet assumes where a hiera.yaml lists none.
const DEFAULT_LEVEL: &str = r#"{name: "Common", path: "common.yaml"}"#;

pub(super) struct NewLevels<'a> {
    pub(super) server_dir: &'a str,
    /// That of the other levels. With None, the new ones take theirs from `defaults`.
    pub(super) datadir: Option<&'a str>,
    /// The names of the other levels, since no two may share one.
    pub(super) taken: Vec<&'a str>,
}

impl NewLevels<'_> {
    pub(super) fn in_new_file(&self, path: &Path) -> Source {
        let text = format!(
            "---\nversion: 5\n\ndefaults:\n  datadir: data\n  data_hash: yaml_data\n\n\
             hierarchy:\n{}  - name: \"Common\"\n    path: \"common.yaml\"\n",
            self.as_block("  ")
        );
        Source::new(path, text.into())
    }

    /// Puts them first, so that no value in clear hides a secret. None if the file is written
    /// in a way that we can't add to.
    pub(super) fn added_to(&self, config: &Source) -> Option<Source> {
        let document = Document::read(config).ok()?;
        let with_default = || format!("{}  - {DEFAULT_LEVEL}\n", self.as_block("  "));
        let end = config.bytes().len();
        let (at, text) = match document.get(document.root()?, "hierarchy") {
            None => (end, format!("\nhierarchy:\n{}", with_default())),
            Some(entry) => {
                let list = document.node(entry.value);
                let next_line = config.line_span(document.node(entry.key).span.start).end;
                match &list.kind {
                    Kind::List { flow: true, .. } => (list.span.start + 1, self.as_flow()),
                    Kind::List { items, .. } => {
                        let first = document.node(*items.first()?).span.start;
                        let dash = memchr::memrchr(b'-', config.bytes().get(..first)?)?;
                        let indent = " ".repeat(dash - config.line_span(dash).start);
                        (next_line, self.as_block(&indent))
                    }
                    _ => (next_line, with_default()),
                }
            }
        };
        let changed = config.splice([(Span::new(at, at), text.replace('\n', config.newline()))]);
        only_adds_levels(&document, &changed).then_some(changed)
    }

    /// The levels as items of a block list, each followed by a blank line.
    fn as_block(&self, indent: &str) -> String {
        let mut text = String::new();
        for level in LEVELS {
            text += &format!(
                "{indent}- {}\n",
                self.fields(level).join(&format!("\n{indent}  "))
            );
            text += &format!("{indent}  options:\n");
            for option in self.options() {
                text += &format!("{indent}    {option}\n");
            }
            text.push('\n');
        }
        text
    }

    fn as_flow(&self) -> String {
        let options = self.options().join(", ");
        let item = |level| {
            format!(
                "{{{}, options: {{{options}}}}}, ",
                self.fields(level).join(", ")
            )
        };
        LEVELS.map(item).concat()
    }

    fn fields(&self, (name, path): (&str, &str)) -> Vec<String> {
        let mut name = name.to_owned();
        while self.taken.contains(&name.as_str()) {
            name += " (eyaml)";
        }
        let mut fields = vec![field("name", &name)];
        fields.extend(self.datadir.map(|datadir| field("datadir", datadir)));
        fields.extend([field("path", path), "lookup_key: eyaml_lookup_key".into()]);
        fields
    }

    fn options(&self) -> [String; 2] {
        let path = |half: Half| format!("{}/{}", self.server_dir, half.file_name());
        Half::BOTH.map(|half| field(half.option(), &path(half)))
    }
}

/// A JSON string is also a YAML one.
fn field(name: &str, text: &str) -> String {
    format!("{name}: {}", serde_json::Value::from(text))
}

fn only_adds_levels(before: &Document, after: &Source) -> bool {
    let parts = |document: &Document| -> Option<(Map, Option<Value>)> {
        let Value::Map(mut top) = document.value(document.root()?) else {
            return None;
        };
        let hierarchy = top.shift_remove(&Value::from("hierarchy"));
        Some((top, hierarchy))
    };
    let after = Document::read(after).ok().and_then(|after| parts(&after));
    let (Some((old_rest, old)), Some((new_rest, Some(Value::List(new))))) = (parts(before), after)
    else {
        return false;
    };
    let keeps_old_levels = match old {
        Some(Value::List(old)) => new.get(LEVELS.len()..) == Some(&old[..]),
        _ => new.len() == LEVELS.len() + 1,
    };
    keeps_old_levels && old_rest == new_rest
}
