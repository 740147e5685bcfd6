//! Ignores: entries of the settings files, and `# eyaml: ignore[RULE] REASON` comments.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::rules::{Context, Rule};
use super::{Finding, Project, Raised, clear_text};
use crate::base::source::{Source, Span};
use crate::hiera::{File, IgnoreEntry, Wildcard};
use crate::yaml::{Document, Kind};

const OPENING: &str = "eyaml: ignore";

pub(super) struct Ignore {
    rule: String,
    reason: String,
    /// Where the ignore itself is written.
    file: Arc<File>,
    span: Span,
    extent: Extent,
}

enum Extent {
    /// A stretch of the file that holds the comment.
    Text(Span),
    Entry {
        entry: IgnoreEntry,
        files: Vec<Wildcard>,
    },
}

/// Every ignore in a repository.
pub(super) struct Ignores {
    all: Vec<Ignore>,
    /// Indexes into `all`: of the entries under None, and of each file's comments by its name.
    by_file: HashMap<Option<String>, Vec<usize>>,
}

impl Ignores {
    pub(super) fn find(repo: &Project) -> Self {
        let entries = repo.settings().ignores.iter().map(Ignore::from_entry);
        let is_code = |file: &&Arc<File>| {
            let is_code = clear_text::is_code(file.name()) || file.name().ends_with(".conf");
            is_code && repo.data_file(file).is_none()
        };
        let code = repo.contents().files.par_iter().filter(is_code);
        let in_data = repo
            .data()
            .par_iter()
            .map(|it| comments(&it.file, it.file.data().document()));
        let comments: Vec<_> = in_data
            .chain(code.map(|file| comments(file, None)))
            .flatten_iter()
            .collect();
        let all = Vec::from_iter(entries.chain(comments));
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for (index, ignore) in all
            .iter()
            .enumerate()
            .filter(|(_, it)| it.mistake().is_none())
        {
            let is_comment = matches!(ignore.extent, Extent::Text(_));
            let file = is_comment.then(|| ignore.file.name().to_owned());
            by_file.entry(file).or_default().push(index);
        }
        Self { all, by_file }
    }

    /// Whether any ignore covers a finding of a rule.
    pub(super) fn cover(&self, rule: &str, finding: &Finding) -> bool {
        !self.covering(rule, finding).is_empty()
    }

    /// The rule and the reason of each ignore, by which it is known in another revision.
    pub(super) fn wordings(&self) -> HashSet<(String, String)> {
        self.all.iter().map(Ignore::wording).collect()
    }

    /// Whether a finding is covered by an ignore that has none of some [`Self::wordings`].
    pub(super) fn cover_anew(&self, raised: &Raised, old: &HashSet<(String, String)>) -> bool {
        let covering = self.covering(raised.rule.id, &raised.finding);
        covering.iter().any(|(_, it)| !old.contains(&it.wording()))
    }

    /// The ignores that cover a finding, each with its index.
    fn covering(&self, rule: &str, finding: &Finding) -> Vec<(usize, &Ignore)> {
        if self.all.is_empty() {
            return Vec::new();
        }
        let lists = [Some(finding.primary.file.name().to_owned()), None];
        let indexes = lists.iter().filter_map(|it| self.by_file.get(it)).flatten();
        let near = indexes.filter_map(|&index| Some((index, self.all.get(index)?)));
        near.filter(|(_, it)| it.covers(rule, finding)).collect()
    }

    /// Marks the findings that are ignored, and adds one for each ignore that matched none.
    pub(super) fn apply(&self, all_raised: &mut Vec<Raised>) {
        let mut used = vec![false; self.all.len()];
        for raised in all_raised.iter_mut() {
            for (index, ignore) in self.covering(raised.rule.id, &raised.finding) {
                used[index] = true;
                raised.ignored.get_or_insert_with(|| ignore.reason.clone());
            }
        }
        let unused = self
            .all
            .iter()
            .zip(used)
            .filter(|(it, used)| !used && it.mistake().is_none());
        all_raised.extend(unused.filter_map(|(ignore, _)| {
            let message = format!("this ignore of `{}` matches no finding", ignore.rule);
            let help = "remove it, or move it to the line that the finding points at";
            Some(Raised::new(
                Rule::named("unused-ignore")?,
                ignore.finding(message, help),
            ))
        }));
    }
}

/// The part of `unused-ignore` that needs no other finding: ignores that can never apply.
pub(super) fn check(cx: &Context) -> Vec<Finding> {
    cx.ignores.all.iter().filter_map(Ignore::mistake).collect()
}

impl Ignore {
    fn from_entry(entry: &IgnoreEntry) -> Self {
        // A folder stands for everything in it.
        let globs = entry
            .file
            .iter()
            .map(|it| it.trim_start_matches("./").trim_end_matches("/**"));
        let globs =
            globs.flat_map(|it| [it.to_owned(), format!("{}/**/*", it.trim_end_matches('/'))]);
        Self {
            rule: entry.rule.text.clone(),
            reason: entry.reason.clone(),
            file: entry.source.clone(),
            span: entry.rule.span,
            extent: Extent::Entry {
                files: globs.flat_map(|glob| Wildcard::globs(&glob)).collect(),
                entry: entry.clone(),
            },
        }
    }

    fn wording(&self) -> (String, String) {
        (self.rule.clone(), self.reason.clone())
    }

    fn covers(&self, rule: &str, finding: &Finding) -> bool {
        let at = &finding.primary;
        rule == self.rule
            && match &self.extent {
                Extent::Text(text) => text.range().contains(&at.span.start),
                Extent::Entry { entry, files } => {
                    let is_under = |key: &String| {
                        let secret = finding.secret.as_ref().and_then(|it| it.key());
                        let secret = secret.map(ToString::to_string);
                        let own = [&finding.key, &secret].into_iter().flatten();
                        let mut rests = own.filter_map(|own| own.strip_prefix(key));
                        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
                    };
                    (entry.file.is_none()
                        || files.iter().any(|it| it.matches(at.file.name(), false)))
                        && (entry.level.is_none() || entry.level == finding.level)
                        && entry.key.as_ref().is_none_or(is_under)
                }
            }
    }

    fn mistake(&self) -> Option<Finding> {
        let (message, help) = if Rule::named(&self.rule).is_none() {
            let help = "write `ignore[RULE] REASON`; `eyaml audit --explain list` names the rules";
            ("this ignore names no rule, and has no effect", help)
        } else if self.reason.trim().is_empty() {
            let help = "after the `]`, say why the finding is acceptable";
            ("this ignore gives no reason, and has no effect", help)
        } else {
            return None;
        };
        Some(self.finding(message.into(), help))
    }

    fn finding(&self, message: String, help: &str) -> Finding {
        Finding::new(&self.file, self.span, message)
            .key(&self.rule)
            .help(help)
    }
}

fn comments(file: &Arc<File>, document: Option<&Document>) -> Vec<Ignore> {
    let source = file.source();
    let mut starts = memchr::memmem::find_iter(source.bytes(), OPENING).peekable();
    let layout = document.filter(|_| starts.peek().is_some());
    let layout = layout
        .map(|document| Layout::of(source, document))
        .unwrap_or_default();
    let mut ignores = Vec::new();
    for start in starts {
        let line = source.line_span(start);
        let before = source.slice(Span::new(line.start, start)).trim_ascii_end();
        if !before.ends_with(b"#") || layout.is_in_scalar(start) {
            continue;
        }
        let text =
            String::from_utf8_lossy(source.slice(Span::new(start + OPENING.len(), line.end)));
        let parts = text.strip_prefix('[').and_then(|text| text.split_once(']'));
        let (rules, reason) = parts.unwrap_or_default();
        let end = start + OPENING.len() + parts.map_or(0, |_| rules.len() + "[]".len());
        let extent = layout.widen(source, subject_line(source, line));
        ignores.extend(rules.split(',').map(|rule| {
            Ignore {
                rule: rule.trim().into(),
                // A template's comment ends with its tag.
                reason: reason
                    .trim()
                    .trim_end_matches(['-', '%', '>'])
                    .trim()
                    .into(),
                file: file.clone(),
                span: Span::new(line.start + before.len() - 1, end.min(line.end)),
                extent: Extent::Text(extent),
            }
        }));
    }
    ignores
}

/// A comment is about its own line, or the next that has something else on it.
fn subject_line(source: &Source, mut line: Span) -> Span {
    const MOST_SKIPPED: usize = 50;
    let start = line.start;
    for _ in 0..MOST_SKIPPED {
        match source.slice(line).trim_ascii_start() {
            [] | [b'#', ..] | [b'<', b'%', b'#', ..] if line.end < source.bytes().len() => {
                line = source.line_span(line.end)
            }
            _ => break,
        }
    }
    Span::new(start, line.end)
}

/// What a YAML file's comments need to know about it.
#[derive(Default)]
struct Layout {
    /// In the order of the text. A block's header line, which may end in a comment, is left out.
    scalars: Vec<Span>,
    /// By line: the end of the longest entry or list item that starts there.
    ends: HashMap<usize, usize>,
    /// The levels, if the file is a hiera.yaml.
    levels: Vec<Span>,
}

impl Layout {
    fn of(source: &Source, document: &Document) -> Self {
        let mut layout = Self::default();
        let span = |id| document.node(id).span;
        let mut note = |start: usize, end: usize| {
            let longest = layout.ends.entry(source.line(start)).or_default();
            *longest = end.max(*longest);
        };
        for (_, node) in document.nodes() {
            match &node.kind {
                Kind::Scalar { style, .. } if style.is_block() => {
                    let body = source.line_span(node.span.start).end;
                    layout
                        .scalars
                        .push(Span::new(body.min(node.span.end), node.span.end));
                }
                Kind::Scalar { .. } => layout.scalars.push(node.span),
                Kind::List { items, .. } => items
                    .iter()
                    .for_each(|&it| note(span(it).start, span(it).end)),
                Kind::Map { pairs, .. } => {
                    pairs
                        .iter()
                        .for_each(|it| note(span(it.key).start, span(it.value).end));
                }
                Kind::Alias(_) => {}
            }
        }
        let hierarchy = document
            .root()
            .and_then(|root| document.get(root, "hierarchy"));
        let levels = hierarchy.and_then(|entry| document.items(entry.value));
        layout.levels = levels.into_iter().flatten().map(|&id| span(id)).collect();
        layout
    }

    fn is_in_scalar(&self, offset: usize) -> bool {
        let next = self.scalars.partition_point(|span| span.end <= offset);
        self.scalars
            .get(next)
            .is_some_and(|span| span.start <= offset)
    }

    /// Takes in the whole of the entry that starts on the last line, or of the level round it.
    fn widen(&self, source: &Source, lines: Span) -> Span {
        let last = source.line_span(lines.end.saturating_sub(1));
        let end = self
            .ends
            .get(&source.line(last.start))
            .map_or(0, |&end| end);
        let level = self
            .levels
            .iter()
            .find(|it| it.start < last.end && last.start < it.end);
        let level = level.copied().unwrap_or(lines);
        Span::new(
            lines.start.min(level.start),
            lines.end.max(end).max(level.end),
        )
    }
}
