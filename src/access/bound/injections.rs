//! The places where a fact's text is run as code, and the secrets in range of that code.
//!
//! Hiera expands `motd: "%{facts.hostname}"` twice, so a fact of `%{lookup('db::password')}`
//! fetches that key. `inline_epp("${facts['hostname']}")` does the same for `<%= lookup(...) %>`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::owners::Owners;
use super::paths::Way;
use super::range::Influence;
use super::text::{FREE, GIVEN};
use super::values::Values;
use super::views::view;
use super::{InRange, live, variables};
use crate::access::data::{Data, FileId, Interpolation, expressions, root_key};
use crate::access::outline::{BodyId, Op, TermId};
use crate::base::value::Value;
use crate::hiera::{
    Config, Expression, KeyOptions, Level, OptionTable, Variable, Version, interpolations,
};

/// One variable, in all the values that hold it.
#[derive(Debug)]
pub(in crate::access) struct Injection {
    /// Each with its file, and the lookup that expands it, unless that is in code we don't have.
    pub(in crate::access) values: Vec<(Interpolation, FileId, Option<TermId>)>,
    pub(in crate::access) influence: Influence,
    pub(in crate::access) in_range: Arc<InRange>,
    /// Some secret has no `convert_to: Sensitive` to shield it from the nodes that hold it.
    pub(in crate::access) can_fetch_any: bool,
}

#[derive(Debug)]
pub(in crate::access) struct TemplateInjection {
    /// The template's source text.
    pub(in crate::access) source: TermId,
    pub(in crate::access) influence: Influence,
    /// The text is the node's own, and not just one that we could not follow.
    pub(in crate::access) is_from_a_fact: bool,
    pub(in crate::access) in_range: InRange,
}

pub(super) fn in_data(
    values: &Values,
    owners: &Owners,
    askers: &HashMap<String, Vec<TermId>>,
) -> Vec<Injection> {
    let (outline, data) = (values.outline, values.data);
    let mut groups = IndexMap::<_, (Vec<_>, Influence)>::new();
    let mut known = HashMap::new();
    let unescaped = unescaped(data);
    for (id, file) in data
        .files
        .iter()
        .enumerate()
        .filter(|_| !data.holders.is_empty())
    {
        let mut is_opened = None;
        for (key, expression) in file
            .expressions
            .iter()
            .chain(unescaped.get(&id).into_iter().flatten())
        {
            let Expression::Variable(variable) = expression else {
                continue;
            };
            let lookups = askers.get(*key).into_iter().flatten().copied().map(Some);
            let is_asked_elsewhere =
                !outline.has_classes() || key.contains("::") && data.absent_module(key).is_some();
            for lookup in lookups.chain(is_asked_elsewhere.then_some(None)) {
                let place = lookup.filter(|_| outline.binds(&variable.name));
                let influence = known.entry((variable, place));
                let Some(influence) =
                    influence.or_insert_with(|| free_text(values, variable, place))
                else {
                    continue;
                };
                if *is_opened.get_or_insert_with(|| can_be_opened(values, id)) {
                    let (values, all) = groups.entry((&variable.name, &variable.keys)).or_default();
                    let (file, key, variable) =
                        (file.file.clone(), key.to_string(), variable.clone());
                    values.push((
                        Interpolation {
                            file,
                            key,
                            variable,
                        },
                        id,
                        lookup,
                    ));
                    all.add(influence);
                }
            }
        }
    }
    if groups.is_empty() {
        return Vec::new();
    }
    let is_open = |key: &str| !is_shielded(values, key, askers);
    let in_range = Arc::new(gains(data, owners, &is_open));
    let can_fetch_any = (data.holders.keys().copied().chain(values.anchors.keys())).any(is_open);
    let injection = |(values, influence)| Injection {
        values,
        influence,
        in_range: in_range.clone(),
        can_fetch_any,
    };
    groups.into_values().map(injection).collect()
}

/// Each escaped `%{...}`, such as `%{literal('%')}{x}`, in a value that another key fetches. Hiera
/// expands what it fetches once more.
fn unescaped<'d>(data: &Data<'d>) -> HashMap<FileId, Vec<(&'d str, Expression)>> {
    let fetched = HashSet::<_>::from_iter(data.notable.values().flatten().map(String::as_str));
    let mut all = HashMap::<_, Vec<_>>::new();
    for (id, file) in data.files.iter().enumerate() {
        let is_an_escape =
            |it: &Expression| matches!(it, Expression::Literal(_) | Expression::Empty);
        let escaping = file
            .expressions
            .iter()
            .filter(|(key, it)| is_an_escape(it) && fetched.contains(key));
        for key in BTreeSet::from_iter(escaping.map(|(key, _)| *key)) {
            let value = data.value(id, key).unwrap_or(Value::Null);
            value.visit_strings(&mut |text| {
                let (mut once, mut copied) = (String::new(), 0);
                for (span, inside) in interpolations(text) {
                    once += text.get(copied..span.start).unwrap_or_default();
                    copied = span.end;
                    if let Ok(Expression::Literal(literal)) = Expression::parse(inside) {
                        once += &literal;
                    }
                }
                once += text.get(copied..).unwrap_or_default();
                let found = expressions(&once.into()).into_iter();
                all.entry(id).or_default().extend(found.map(|it| (key, it)));
            });
        }
    }
    all
}

/// Who has a say in a variable, if it can hold any text.
fn free_text(values: &Values, variable: &Variable, lookup: Option<TermId>) -> Option<Influence> {
    let at = lookup.map_or(BodyId::CLASSIFIER.end(), |id| values.outline[id].at);
    let range = variables::interpolated(values, variable, at);
    let is_free = range.texts().iter().any(|text| text.contains(FREE));
    Some(range.influence).filter(|it| is_free && it.is_open())
}

fn can_be_opened(values: &Values, file: FileId) -> bool {
    let mut levels = values.data.hiera.levels.iter();
    let opens_it = |level, it| {
        view(values, level, it, BodyId::CLASSIFIER.end())
            .opened
            .way(file)
            != Way::Never
    };
    values.data.readers(file).next().is_some()
        || levels.any(|level| (0..level.locations.len()).any(|it| opens_it(level, it)))
}

/// Whether a key is Sensitive for every node, so that text holds only its redaction. A variable
/// that `unwrap` has filled from it would be a way round that.
fn is_shielded(values: &Values, key: &str, askers: &HashMap<String, Vec<TermId>>) -> bool {
    let data = values.data;
    let lookups = askers.values().flatten();
    // A `%{...}` in version 3 data asks as `hiera()` does, and metadata.json can turn version 4 off.
    let is_old = |it: &Arc<Config>| it.version != Version::V5;
    let may_skip = |it: &Level| {
        let mut lookups = lookups.clone().filter_map(|&id| values.outline.lookup(id));
        it.is_skipped_by_hiera_functions()
            && (lookups.any(|it| it.is_legacy) || data.hiera.configs.iter().any(is_old))
    };
    let is_shared = |file: &FileId| {
        let mut levels = data.hiera.levels.iter();
        levels.any(|it| {
            !it.is_default
                && it.config.layer.answers(key)
                && data.fixed[it.index].contains(file)
                && !may_skip(it)
        })
    };
    let converts = |table: &OptionTable| {
        let mut entries = table.entries_for(key).peekable();
        entries.peek()?;
        Some(entries.all(|it| it.is_some_and(KeyOptions::is_sensitive)))
    };
    // An entry in an absent module's own data wins over a pattern.
    let is_sure = |table: &OptionTable| {
        values.outline.missing_module(key).is_none() || table.entries().any(|it| it.0 == key)
    };
    let mut tables = data.option_tables.iter();
    let is_called_for = |id: &TermId| {
        let lookup = values.outline.lookup(*id);
        lookup.is_some_and(|it| !it.is_for_a_parameter)
    };
    tables
        .clone()
        .any(|(file, table)| is_shared(file) && is_sure(table) && converts(table) == Some(true))
        && !tables.any(|(_, table)| data.may_affect(table, key) || converts(table) == Some(false))
        && !(values.outline.unwraps
            && askers
                .get(key)
                .is_some_and(|all| all.iter().any(is_called_for)))
}

fn gains(data: &Data, owners: &Owners, is_open: &dyn Fn(&str) -> bool) -> InRange {
    let mut in_range = InRange::new();
    for (id, file) in data.files.iter().enumerate() {
        for secret in &file.secrets {
            if secret.root_keys().any(is_open)
                && root_key(secret).is_some_and(|key| owners.is_a_gain(id, key))
            {
                in_range.entry(id).or_default().push(secret.clone());
            }
        }
    }
    in_range
}

pub(super) fn in_templates(values: &Values, owners: &Owners) -> Vec<TemplateInjection> {
    let outline = values.outline;
    let injection = |source: TermId| {
        let Op::Pure(_, texts) = &outline[source].op else {
            return None;
        };
        let texts = Vec::from_iter(texts.iter().flat_map(|&it| values.range(it).texts()));
        let mut influence = values.range(source).influence.clone();
        let is_free = texts.iter().any(|it| it.contains(FREE)) && influence.is_open();
        // The repository's own text is harmless unless it can ask for something.
        let asks = |text: &String| {
            [
                "lookup", "hiera", "include", "contain", "require", "function", "call", "epp",
                "template", "::", "eval", "resource", "realize", "(", "`", "fail", "raise", "<|",
                "file", "File", "send",
            ]
            .into_iter()
            .chain(outline.bodies().map(|it| &*outline[it].name))
            .any(|it| !it.is_empty() && text.contains(it))
        };
        // Text that a function such as `file` gives was not read.
        let is_unread = |text: &String| {
            text.contains(GIVEN) && (influence.certificate.is_none() || text.chars().count() == 1)
        };
        if !is_free
            && !texts
                .iter()
                .any(|it| is_unread(it) || it.contains("<%") && asks(it))
        {
            return None;
        }
        let is_from_a_fact = is_free && influence.fact.is_some();
        influence
            .unknown
            .get_or_insert(("a template whose text is computed".into(), Some(source)));
        let mut in_range = gains(values.data, owners, &|_| true);
        // A template can set the hierarchy's variables, and ERB can read any file.
        let files = values.data.files.iter().enumerate();
        for (id, file) in files.filter(|(_, it)| is_from_a_fact && !it.secrets.is_empty()) {
            let may_be_hidden =
                |it| root_key(it).is_some_and(|it| values.data.setters(it).len() > 1);
            if !values.data.fixed.iter().any(|it| it.contains(&id))
                || file.secrets.iter().any(may_be_hidden)
            {
                in_range.insert(id, file.secrets.clone());
            }
        }
        Some(TemplateInjection {
            source,
            influence,
            is_from_a_fact,
            in_range,
        })
    };
    let sources = live(values, |body| &outline[body].template_sources);
    sources.into_iter().filter_map(injection).collect()
}
