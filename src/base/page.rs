//! Lines, paragraphs and tables that fit a terminal.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::printable::printable;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();

pub(crate) type Cell = (String, Style);

/// Everything that is written to it is made printable.
pub(crate) struct Page {
    pub(crate) text: String,
    pub(crate) width: usize,
}

impl Page {
    /// With no width, as in a pipe, nothing is wrapped or cut.
    pub(crate) fn new(width: Option<usize>) -> Self {
        const NARROWEST: usize = 40;
        const UNLIMITED: usize = 1 << 20;
        Self {
            text: String::new(),
            width: width.map_or(UNLIMITED, |it| it.clamp(NARROWEST, UNLIMITED)),
        }
    }

    pub(crate) fn blank_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(crate) fn heading(&mut self, text: &str) {
        self.blank_line();
        self.paragraph("", text, BOLD);
    }

    /// `lead` starts the first line, and the others are indented as far.
    pub(crate) fn paragraph(&mut self, lead: &str, text: &str, style: Style) {
        let indent = " ".repeat(display_width(lead));
        for (at, line) in self.wrapped(indent.len(), text).split('\n').enumerate() {
            let lead = if at == 0 { lead } else { &indent };
            self.text += &format!("{lead}{style}{line}{style:#}\n");
        }
    }

    /// Text in lines that fit beside a margin. A word is never broken, as it may be a path.
    pub(crate) fn wrapped(&self, margin: usize, text: &str) -> String {
        /// A character for private use, which stands for a space that must not break.
        const GLUE: char = '\u{E000}';
        const LEAST_COLUMNS: usize = 16;
        let columns = self.width.saturating_sub(margin).max(LEAST_COLUMNS);
        let options = Options::new(columns)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        let fill = |line: &str| {
            // Code in backticks stays on one line if it can.
            let line = printable(line);
            let pieces = line.split('`').enumerate().map(|(at, piece)| {
                match at % 2 == 1 && piece.len() + 3 <= columns {
                    true => piece.replace(' ', &String::from(GLUE)),
                    false => piece.into(),
                }
            });
            textwrap::fill(&Vec::from_iter(pieces).join("`"), &options).replace(GLUE, " ")
        };
        Vec::from_iter(text.split('\n').map(fill)).join("\n")
    }

    /// A line for each row. The widest columns are cut until the rows fit.
    pub(crate) fn table<const N: usize>(&self, rows: &[[Cell; N]]) -> Vec<String> {
        /// A longer cell pushes only its own row out of line.
        const WIDEST_PADDED: usize = 48;
        const NARROWEST_CUT: usize = 10;
        let mut widths = [0; N];
        for row in rows {
            for (width, (text, _)) in widths.iter_mut().zip(row) {
                *width = display_width(&printable(text)).max(*width).min(self.width);
            }
        }
        while widths.iter().sum::<usize>() + 2 * (N - 1) > self.width
            && let Some(widest) = widths.iter_mut().max().filter(|it| **it > NARROWEST_CUT)
        {
            *widest -= 1;
        }
        let line = |row: &[Cell; N]| {
            let cells = row
                .iter()
                .zip(widths)
                .enumerate()
                .map(|(at, ((text, style), width))| {
                    let text = cut(&printable(text), width);
                    let padded = if at + 1 < N {
                        width.min(WIDEST_PADDED)
                    } else {
                        0
                    };
                    let padding = " ".repeat(padded.saturating_sub(display_width(&text)));
                    format!("{style}{text}{style:#}{padding}")
                });
            Vec::from_iter(cells).join("  ") + "\n"
        };
        rows.iter().map(line).collect()
    }
}

fn cut(text: &str, width: usize) -> String {
    match text.chars().count() > width {
        true => text
            .chars()
            .take(width.saturating_sub(1))
            .chain(['…'])
            .collect(),
        false => text.into(),
    }
}
