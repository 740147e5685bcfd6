//! Findings as the reports show them: with lines, safe excerpts and fingerprints.

use std::collections::HashMap;

use serde::Serialize;

use super::excerpt::{Excerpt, Quoter};
use crate::audit::finding::Label;
use crate::audit::{Finding, Project, Raised, Severity};
use crate::base::printable::first_few;
use crate::base::source::{Position, Span};
use crate::hiera::SecretRef;

/// No format shows the lines of more findings than this, of one rule and severity.
const MOST_QUOTED: usize = 100;

#[derive(Serialize)]
pub(super) struct FindingRow {
    pub(super) rule: &'static str,
    pub(super) severity: Severity,
    #[serde(flatten)]
    pub(super) at: Site,
    pub(super) message: String,
    pub(super) help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) level: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) secret: Option<SecretName>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) related: Vec<Site>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) trail: Vec<Site>,
    /// The other places with the same cause. Each one's label is its level or key.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) also: Vec<Site>,
    #[serde(flatten)]
    pub(super) remarks: Remarks,
    pub(super) fingerprint: String,
    /// Why it is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) new: Option<bool>,
    #[serde(skip)]
    pub(super) exposes: Vec<SecretRef>,
}

/// In JSON the replay is the last of the `notes`.
#[derive(Clone, Serialize)]
#[serde(into = "Notes")]
pub(super) struct Remarks {
    pub(super) notes: Vec<String>,
    pub(super) replay: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Notes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct SecretName {
    pub(super) file: String,
    pub(super) key: String,
}

#[derive(Serialize)]
pub(super) struct Site {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) column: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) label: String,
    /// The column after the span, or after its first line.
    #[serde(skip)]
    pub(super) end_column: usize,
    #[serde(skip)]
    pub(super) excerpt: Option<Excerpt>,
}

pub(super) fn rows(repo: &Project, raised: &[Raised]) -> Vec<FindingRow> {
    let mut quoter = Quoter::new(repo);
    let (mut repeats, mut quoted, mut cursor) = (HashMap::new(), HashMap::new(), Cursor::default());
    let mut last = None;
    let mut rows = Vec::with_capacity(raised.len());
    for raised in raised {
        let (finding, severity) = (&raised.finding, raised.severity());
        let kind = (
            raised.rule.id,
            severity,
            raised.is_new,
            raised.ignored.is_some(),
        );
        let earlier = quoted.entry(kind).or_insert(0);
        let place = (&finding.primary.file, finding.primary.span);
        let is_echo =
            finding.secret.is_some() && last.replace((kind, place)) == Some((kind, place));
        let is_quoted = raised.ignored.is_none() && !is_echo && *earlier < MOST_QUOTED;
        *earlier += usize::from(!is_echo);
        let mut site = |label, is_quoted: bool| {
            Site::new(label, &mut cursor, is_quoted.then_some(&mut quoter))
        };
        let cause = finding.cause.as_ref().filter(|_| !raised.others.is_empty());
        let total = raised.others.len() + 1;
        rows.push(FindingRow {
            rule: raised.rule.id,
            severity,
            at: site(&finding.primary, is_quoted),
            message: cause.map_or(finding.message.clone(), |it| {
                format!("{total} {}", it.plural)
            }),
            help: finding.help.clone(),
            level: finding.level.clone(),
            key: finding.key.clone(),
            secret: finding.secret.as_ref().map(|secret| SecretName {
                file: secret.file.name().into(),
                key: secret.key_text(),
            }),
            related: finding
                .related
                .iter()
                .map(|it| site(it, is_quoted))
                .collect(),
            trail: finding.trail.iter().map(|it| site(it, false)).collect(),
            also: Vec::from_iter(raised.others.iter().map(|other| {
                Site {
                    label: other
                        .level
                        .as_ref()
                        .or(other.key.as_ref())
                        .cloned()
                        .unwrap_or_default(),
                    ..site(&other.primary, false)
                }
            })),
            remarks: Remarks {
                notes: finding.notes.clone(),
                replay: finding.replay.clone(),
            },
            fingerprint: fingerprint(raised, &mut repeats),
            reason: raised.ignored.clone(),
            new: raised.is_new,
            exposes: finding.exposes.clone(),
        });
    }
    rows
}

/// Holds no line number and no message, so that it survives edits and changed counts.
fn fingerprint(raised: &Raised, repeats: &mut HashMap<String, usize>) -> String {
    let Finding { level, key, .. } = &raised.finding;
    let [level, key] = [level, key].map(|it| it.as_deref().unwrap_or_default());
    let mut identity = match &raised.finding.cause {
        Some(cause) if !raised.others.is_empty() => [raised.rule.id, &cause.name].join("\0"),
        _ => [
            raised.rule.id,
            raised.finding.primary.file.name(),
            level,
            key,
        ]
        .join("\0"),
    };
    if let Some(secret) = &raised.finding.secret {
        identity += &format!("\0{}\0{}", secret.file.name(), secret.key_text());
    }
    let repeat = repeats.entry(identity.clone()).or_default();
    *repeat += 1;
    digest(&format!("{identity}\0{repeat}"))
}

pub(super) fn digest(identity: &str) -> String {
    let mut hasher = openssl::sha::Sha256::new();
    hasher.update(identity.as_bytes());
    let head = hasher.finish().first_chunk().copied().unwrap_or_default();
    format!("{:032x}", u128::from_be_bytes(head))
}

impl FindingRow {
    /// Names the other places with the same cause.
    pub(super) fn others(&self) -> Option<String> {
        let names = self.also.iter().map(|site| match site.label.is_empty() {
            true => site.file.clone(),
            false => site.label.clone(),
        });
        (!self.also.is_empty()).then(|| first_few(names))
    }
}

impl From<Remarks> for Notes {
    fn from(Remarks { mut notes, replay }: Remarks) -> Self {
        notes.extend(replay.map(|command| format!("replay: {command}")));
        Self { notes }
    }
}

/// The last place worked out. Findings come in the order of the text, so counting on from
/// there keeps a file that is one long line from costing its length for each of them.
#[derive(Default)]
struct Cursor<'r>(Option<(&'r Label, Position)>);

impl<'r> Cursor<'r> {
    fn position(&mut self, label: &'r Label) -> Position {
        // A finding about a whole file, such as a key, gives no cause to read it.
        if label.span.start == 0 {
            return Position { line: 1, column: 1 };
        }
        let (source, offset) = (label.file.source(), label.span.start);
        let position = match self.0 {
            Some((last, at))
                if last.file == label.file
                    && last.span.start <= offset
                    && at.line == source.line(offset) =>
            {
                let between =
                    String::from_utf8_lossy(source.slice(Span::new(last.span.start, offset)));
                let column = at.column + between.chars().count();
                Position { column, ..at }
            }
            _ => source.position(offset),
        };
        self.0 = Some((label, position));
        position
    }
}

impl Site {
    fn new<'r>(label: &'r Label, cursor: &mut Cursor<'r>, quoter: Option<&mut Quoter>) -> Self {
        let Position { line, column } = cursor.position(label);
        let width = match label.span.range().is_empty() {
            true => 0,
            false => {
                let text = label.file.source().slice(label.span).iter();
                let first_line = text.take_while(|byte| !b"\r\n".contains(byte));
                first_line.filter(|&&byte| byte & 0xC0 != 0x80).count()
            }
        };
        Self {
            file: label.file.name().into(),
            line,
            column,
            label: label.text.clone(),
            end_column: column + width.max(1),
            excerpt: quoter.and_then(|quoter| quoter.quote(&label.file, label.span)),
        }
    }
}
