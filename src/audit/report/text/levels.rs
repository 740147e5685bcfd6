//! The table of levels.

use indexmap::IndexSet;

use crate::access::Trust;
use crate::audit::report::levels::{self, LevelRow};
use crate::base::console::count;
use crate::base::page::{BOLD, Cell, DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub(super) fn write(page: &mut Page, all: &[LevelRow]) {
    let (shown, quiet) = levels::shown(all);
    if shown.is_empty() {
        return;
    }
    let heading = ["Level", "Trust", "Backend", "Secrets", "Exposes", "Path"];
    let heading = heading.map(|it| (it.to_owned(), BOLD));
    let rows = Vec::from_iter([heading].into_iter().chain(shown.iter().map(cells)));
    let mut lines = page.table(&rows).into_iter();
    page.blank_line();
    page.text.extend(lines.next());
    for levels in shown.chunk_by(|a, b| a.config == b.config) {
        page.paragraph("", &caption(levels), DIM);
        page.text.extend(lines.by_ref().take(levels.len()));
    }
    if quiet > 0 {
        let levels = count(quiet, "level");
        page.paragraph(
            "",
            &format!("and {levels} of modules, with no secrets"),
            DIM,
        );
    }
}

/// Names the config of some levels, and each guess that was made about their datadirs.
fn caption(levels: &[LevelRow]) -> String {
    let mut parts = IndexSet::new();
    for level in levels {
        parts.insert(format!("{} ({} layer)", level.config, level.layer));
        if let Some(folder) = &level.mapped_to {
            parts.insert(format!("{} is read from {folder}/", level.datadir));
        }
    }
    Vec::from_iter(parts).join("; ")
}

fn cells(level: &LevelRow) -> [Cell; 6] {
    let trust = match level.trust {
        Trust::Static => PLAIN,
        Trust::Trusted => GREEN,
        Trust::Untrusted if level.exposes > 0 => RED,
        Trust::Unknown | Trust::Untrusted => YELLOW,
    };
    let number = |number: usize, style| match number {
        _ if !level.audited => ("not read".into(), YELLOW),
        0 => ("-".into(), DIM),
        _ => (number.to_string(), style),
    };
    [
        (format!("  {}", level.name), PLAIN),
        (level.trust.to_string(), trust),
        (level.backend.clone(), PLAIN),
        number(level.secrets, PLAIN),
        number(level.exposes, RED),
        (level.short_paths(), PLAIN),
    ]
}
