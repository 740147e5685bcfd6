//! environment.conf, read as Puppet reads it.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Effect, File, Problem};
use crate::base::source::{BOM, Span};

#[derive(Debug)]
pub(crate) struct EnvironmentConf {
    pub(crate) file: Arc<File>,
    /// Those outside any section, or under `[main]`. The first of a name counts.
    settings: HashMap<String, String>,
    /// The first line that Puppet can't parse. It then refuses the whole environment.
    pub(crate) problem: Option<Problem>,
}

impl EnvironmentConf {
    pub(super) fn read(file: Arc<File>) -> Self {
        let bytes = file.source().bytes();
        let mut settings = HashMap::new();
        let mut problem = match file.unreadable() {
            Some(why) => Some(refusal(Span::default(), why, "make it a readable file")),
            None if bytes.starts_with(BOM) => Some(refusal(
                Span::new(0, BOM.len()),
                "Puppet can't parse an environment.conf that starts with a byte-order mark",
                "save the file as UTF-8 without a byte-order mark",
            )),
            None => None,
        };
        let (mut start, mut is_in_main) = (0, true);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let span = Span::new(start, start + line.trim_ascii_end().len());
            start += line.len();
            let line = String::from_utf8_lossy(line.strip_prefix(BOM).unwrap_or(line));
            match Line::parse(line.trim_ascii()) {
                Some(Line::Section(name)) => is_in_main = name == "main",
                Some(Line::Setting(name, value)) if is_in_main => {
                    settings.entry(name.into()).or_insert_with(|| value.into());
                }
                Some(_) => {}
                None => {
                    let message = "Puppet can't parse this line of environment.conf";
                    let help = "write it as `name = value`, or start it with #";
                    problem.get_or_insert_with(|| refusal(span, message, help));
                }
            }
        }
        Self {
            file,
            settings,
            problem,
        }
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }
}

/// A setting's path from the environment's folder, or None if it is elsewhere on the server.
///
/// Puppet works out `..` without looking at the disk. The environment `production` is this folder.
pub(super) fn relative_path(written: &str) -> Option<String> {
    let written = &*written.replace("$environmentpath", "/environments");
    let own = ["/environments/production/", "/environments/$environment/"];
    let inside = own.iter().find_map(|it| written.split_once(it));
    let written = inside
        .filter(|_| written.starts_with(['/', '$']))
        .map_or(written, |it| it.1);
    let mut steps = Vec::new();
    for step in written
        .trim()
        .split('/')
        .filter(|it| !["", "."].contains(it))
    {
        match (step, &steps[..]) {
            ("..", [.., last]) if *last != ".." => _ = steps.pop(),
            ("production" | "$environment", [".."]) => steps.clear(),
            _ => steps.push(step),
        }
    }
    (!written.trim().starts_with(['/', '$'])).then(|| steps.join("/"))
}

enum Line<'a> {
    /// Empty, or a comment.
    Blank,
    Section(&'a str),
    Setting(&'a str, &'a str),
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let is_word =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        if line.is_empty() || line.starts_with('#') {
            return Some(Self::Blank);
        }
        if let Some(name) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            return is_word(name).then_some(Self::Section(name));
        }
        let (name, value) = line.split_once('=')?;
        let (name, value) = (name.trim_ascii(), value.trim_ascii());
        // `{owner = root}` at the end holds options of the file, and is no part of its path.
        let options = value.strip_suffix('}').and_then(|it| it.rsplit_once('{'));
        let value = options
            .filter(|it| it.1.contains('='))
            .map_or(value, |it| it.0.trim_ascii_end());
        let value = value.strip_prefix(['"', '\'']).unwrap_or(value);
        let value = value.strip_suffix(['"', '\'']).unwrap_or(value);
        is_word(name).then_some(Self::Setting(name, value.trim_ascii_end()))
    }
}

fn refusal(span: Span, message: &str, help: &str) -> Problem {
    Problem {
        span,
        message: message.into(),
        help: help.into(),
        effect: Effect::Rejected,
    }
}
