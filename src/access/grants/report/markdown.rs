//! The answer as Markdown, for a pull request.

use std::fmt::Write;

use super::Answer;
use super::groups::{self, Group, KeysByFile};
use crate::access::grants::How;
use crate::access::grants::changes::Direction;
use crate::base::markdown::{code, escaped};

/// GitHub refuses a comment of over 65,536 characters.
const MOST_BYTES: usize = 56_000;
const MOST_GAPS: usize = 10;

pub(super) fn render(answer: &Answer) -> String {
    let grants = &answer.grants;
    let mut page = format!(
        "### Who gets which secret\n\n**{}**\n",
        escaped(&answer.headline())
    );
    for caveat in answer.caveats() {
        let _ = writeln!(page, "\n> {}", escaped(&caveat));
    }
    if let Some(comparison) = &answer.comparison {
        for (heading, direction, how) in [
            ("Gained", Direction::Gained, How::Delivered),
            ("Possibly gained", Direction::Gained, How::Possible),
            ("Lost", Direction::Lost, How::Delivered),
            ("No longer possible", Direction::Lost, How::Possible),
        ] {
            let groups = groups::of_changes(grants, &comparison.changes, direction, how);
            table(&mut page, heading, &groups);
        }
    } else {
        table(
            &mut page,
            "Delivered",
            &groups::of_grants(grants, How::Delivered),
        );
        table(
            &mut page,
            "Possible",
            &groups::of_grants(grants, How::Possible),
        );
        if answer.question.nodes.is_empty() && !grants.unused.is_empty() {
            let (audience, files) = ("no node".into(), groups::by_file(&grants.unused));
            table(&mut page, "Unused", &[Group { audience, files }]);
        }
    }
    let gaps = groups::gaps(grants);
    if !gaps.is_empty() {
        page += "\n<details><summary>What could not be evaluated</summary>\n\n";
        for (gap, nodes) in gaps.iter().take(MOST_GAPS) {
            let (place, reason) = (code(&gap.place()), prose(&gap.reason));
            let _ = writeln!(page, "- {place}: {reason}, for {}", code(nodes));
        }
        if gaps.len() > MOST_GAPS {
            let _ = writeln!(page, "- and {} more", gaps.len() - MOST_GAPS);
        }
        page += "\n</details>\n";
    }
    page
}

/// A sentence in which backticks mark names.
fn prose(text: &str) -> String {
    let styles = [escaped, code].into_iter().cycle();
    let pieces = text.split('`').zip(styles);
    pieces.map(|(piece, style)| style(piece)).collect()
}

fn table(page: &mut String, heading: &str, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }
    let _ = writeln!(
        page,
        "\n#### {heading}\n\n| Nodes | File | Secrets |\n|---|---|---|"
    );
    let mut left_out = 0;
    for group in groups {
        left_out += rows(page, &group.audience, &group.files);
    }
    if left_out > 0 {
        let _ = writeln!(
            page,
            "\n{left_out} more are left out here; `--format json` has all."
        );
    }
}

/// Returns the number of secrets that there was no room for.
fn rows(page: &mut String, audience: &str, files: &KeysByFile) -> usize {
    let mut left_out = 0;
    for (file, keys) in files {
        let names = Vec::from_iter(keys.iter().map(|key| code(key))).join("<br>");
        let row = format!("| {} | {} | {names} |\n", code(audience), code(file));
        if page.len() + row.len() > MOST_BYTES {
            left_out += keys.len();
        } else {
            *page += &row;
        }
    }
    left_out
}
