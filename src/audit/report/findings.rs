//! Findings as the reports show them: with lines, safe excerpts and fingerprints.

use std::collections::HashMap;

use serde::Serialize;

use super::excerpt::{Excerpt, Quoter};
use crate::audit::finding::Label;
use crate::audit::{Project, Raised, Severity};
use crate::base::source::{Position, Span};

#[derive(Serialize)]
pub(super) struct FindingRow {
    pub(super) rule: &'static str,
    pub(super) severity: Severity,
    #[serde(flatten)]
    pub(super) at: Site,
    pub(super) message: String,
    pub(super) help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) related: Vec<Site>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
    pub(super) fingerprint: String,
    /// Why it is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Site {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) column: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) label: String,
    #[serde(skip)]
    pub(super) excerpt: Option<Excerpt>,
}

/// How many findings of one rule a person is shown in full. JSON and SARIF list them all.
pub(super) fn shown_in_full(severity: Severity) -> usize {
    match severity {
        Severity::Error => 25,
        Severity::Warning => 10,
        Severity::Note => 3,
    }
}

pub(super) fn rows(repo: &Project, raised: &[Raised]) -> Vec<FindingRow> {
    let mut quoter = Quoter::new(repo);
    let (mut repeats, mut cursor) = (HashMap::new(), Cursor::default());
    let mut rows = Vec::with_capacity(raised.len());
    for run in raised.chunk_by(|a, b| (a.rule.id, a.severity()) == (b.rule.id, b.severity())) {
        let mut quoted = 0;
        for raised in run {
            let (finding, severity) = (&raised.finding, raised.severity());
            let is_quoted = raised.ignored.is_none() && quoted < shown_in_full(severity);
            quoted += usize::from(is_quoted);
            let mut site = |label| Site::new(label, &mut cursor, is_quoted.then_some(&mut quoter));
            rows.push(FindingRow {
                rule: raised.rule.id,
                severity,
                at: site(&finding.primary),
                message: finding.message.clone(),
                help: finding.help.clone(),
                level: finding.level.clone(),
                key: finding.key.clone(),
                related: finding.related.iter().map(site).collect(),
                notes: finding.notes.clone(),
                fingerprint: fingerprint(raised, &mut repeats),
                reason: raised.ignored.clone(),
            });
        }
    }
    rows
}

/// Holds no line number and no message, so that it survives edits and changed counts.
fn fingerprint(raised: &Raised, repeats: &mut HashMap<String, usize>) -> String {
    let finding = &raised.finding;
    let [level, key] = [&finding.level, &finding.key].map(|it| it.as_deref().unwrap_or_default());
    let identity = [raised.rule.id, finding.primary.file.name(), level, key].join("\0");
    let mut hasher = openssl::sha::Sha256::new();
    hasher.update(identity.as_bytes());
    let repeat = repeats.entry(identity).or_default();
    *repeat += 1;
    hasher.update(format!("\0{repeat}").as_bytes());
    let head = hasher.finish().first_chunk().copied().unwrap_or_default();
    format!("{:032x}", u128::from_be_bytes(head))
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
        Self {
            file: label.file.name().into(),
            line,
            column,
            label: label.text.clone(),
            excerpt: quoter.and_then(|quoter| quoter.quote(&label.file, label.span)),
        }
    }
}
