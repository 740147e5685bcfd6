//! The answer as CSV: a row for each grant, or with `--base`, for each change.

use super::Answer;
use crate::base::printable::printable;

pub(super) fn render(answer: &Answer) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut row = |cells: &[&str]| writer.write_record(cells.iter().map(|cell| as_text(cell)));
    if let Some(comparison) = &answer.comparison {
        row(&["node", "file", "key", "change", "how"])?;
        for change in &comparison.changes {
            let (file, key) = (change.secret.file.name(), change.secret.key_text());
            row(&[
                &change.node,
                file,
                &key,
                change.direction.word(),
                change.how.word(),
            ])?;
        }
    } else {
        row(&["node", "file", "line", "key", "how", "uses"])?;
        for node in &answer.grants.nodes {
            for grant in &node.grants {
                let secret = &grant.secret;
                let (line, key) = (secret.line().to_string(), secret.key_text());
                let uses = Vec::from_iter(grant.uses.iter().map(ToString::to_string)).join("; ");
                row(&[
                    &node.certname,
                    secret.file.name(),
                    &line,
                    &key,
                    grant.how.word(),
                    &uses,
                ])?;
            }
        }
    }
    writer
        .into_inner()
        .map_err(|error| error.into_error().into())
}

/// A spreadsheet would run `=HYPERLINK(...)` from a key's name. An apostrophe keeps it text.
fn as_text(cell: &str) -> String {
    let cell = printable(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{cell}")
    } else {
        cell
    }
}
