//! Whether every user of a node can read the file that a resource writes to.
//!
//! A file is open if others may read it, as they may with no `mode`, and no managed folder above
//! it shuts them out. A fragment or a setting is as open as its file. A file that the catalog does
//! not manage, or whose mode is unknown, is not called open.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::compile::{Catalog, Kind, Presence, Resource, Value};

#[derive(Clone, Debug)]
pub(crate) struct OpenFile {
    pub(crate) path: String,
    /// None if no resource sets one.
    pub(crate) mode: Option<String>,
}

/// The types that manage a whole file. `Concat` stands for `Concat_file` if its module is absent.
const FILES: [&str; 3] = ["File", "Concat_file", "Concat"];

/// The types that write part of a file: the attribute with the text, and the one with the file.
const PARTS: [(&str, &str, &str); 6] = [
    ("Concat_fragment", "content", "target"),
    ("Concat::Fragment", "content", "target"),
    ("Ini_setting", "value", "path"),
    ("Ini_subsetting", "value", "path"),
    ("File_line", "line", "path"),
    ("Hocon_setting", "value", "path"),
];

const READ: u32 = 4;
const SEARCH: u32 = 1;

pub(super) struct Files<'c> {
    catalog: &'c Catalog,
    /// By path, and by title. A resource that is declared on several possible ways comes for each.
    by_name: OnceCell<HashMap<String, Vec<&'c Resource>>>,
}

impl<'c> Files<'c> {
    pub(super) fn of(catalog: &'c Catalog) -> Self {
        let by_name = OnceCell::new();
        Self { catalog, by_name }
    }

    pub(super) fn open_file(&self, resource: &'c Resource, attribute: &str) -> Option<OpenFile> {
        if resource.is_container || resource.presence != Presence::Received {
            return None;
        }
        if *resource.type_name == *"File" && attribute == "content" {
            return self.if_open(resource);
        }
        let is_this =
            |part: &&(&str, &str, &str)| (part.0, part.1) == (&*resource.type_name, attribute);
        let (.., target) = PARTS.iter().find(is_this)?;
        let files = self.named(&path_text(&resource.attribute(target)?.value));
        let open: Option<Vec<_>> = files.iter().map(|file| self.if_open(file)).collect();
        open?.into_iter().next()
    }

    fn if_open(&self, file: &Resource) -> Option<OpenFile> {
        let path = path_of(file);
        let ensure = file.attribute("ensure").and_then(|it| it.value.as_str());
        // On Windows the folder's access list decides.
        let is_windows = path.contains(":\\") || path.contains(":/");
        if ensure == Some("absent") || is_windows || !lets_others(file, READ) {
            return None;
        }
        // Puppet adds the search bit to a folder wherever it has the read bit.
        let folders = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
        let mut folders = folders.flat_map(|folder| self.named(folder));
        if !folders.all(|folder| lets_others(folder, READ | SEARCH)) {
            return None;
        }
        let mode = file.attribute("mode").map(|mode| mode.value.to_string());
        Some(OpenFile { path, mode })
    }

    fn named(&self, name: &str) -> &[&'c Resource] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for file in &self.catalog.resources {
                if file.presence == Presence::Received
                    && !file.is_container
                    && FILES.contains(&&*file.type_name)
                {
                    by_name.entry(path_of(file)).or_default().push(file);
                    by_name
                        .entry(path_text(&file.title))
                        .or_default()
                        .push(file);
                }
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

fn path_of(file: &Resource) -> String {
    path_text(file.attribute("path").map_or(&file.title, |it| &it.value))
}

fn path_text(path: &Value) -> String {
    path.to_string().trim_end_matches('/').into()
}

/// Whether the mode surely gives others one of some permissions.
fn lets_others(file: &Resource, wanted: u32) -> bool {
    fn gives(mode: &Value, wanted: u32) -> bool {
        match mode.kind() {
            Kind::Undef => true,
            Kind::String(text) => of_others(text).is_some_and(|bits| bits & wanted != 0),
            Kind::OneOf(modes) => modes.iter().all(|mode| gives(mode, wanted)),
            _ => false,
        }
    }
    match file.attribute("mode") {
        Some(mode) => gives(&mode.value, wanted),
        // Attributes whose names are unknown may include a mode.
        None => file.attribute("*").is_none(),
    }
}

/// The permissions of others in `0640`, or in `u=rw,go-r` applied to a new file's `0644`.
fn of_others(mode: &str) -> Option<u32> {
    if let Ok(number) = u32::from_str_radix(mode, 8) {
        return Some(number & 7);
    }
    let mut bits = READ;
    for clause in mode.split(',') {
        let (who, actions) = clause.split_at_checked(clause.find(['+', '-', '='])?)?;
        if !who.is_empty() && !who.contains(['o', 'a']) {
            continue;
        }
        let mut adds = true;
        for symbol in actions.chars() {
            let bit = match symbol {
                'r' => READ,
                'x' | 'X' => SEARCH,
                'w' | 's' | 't' => 0,
                '+' | '-' | '=' => {
                    adds = symbol != '-';
                    if symbol == '=' {
                        bits = 0;
                    }
                    continue;
                }
                _ => return None,
            };
            bits = if adds { bits | bit } else { bits & !bit };
        }
    }
    Some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_read_in_both_notations() {
        for (mode, others) in [
            ("0640", Some(0)),
            ("644", Some(4)),
            ("2751", Some(1)),
            ("u=rw,go=", Some(0)),
            ("u=rw,g=r", Some(4)),
            ("go-r", Some(0)),
            ("a=,u+rw", Some(0)),
            ("o=rx-r", Some(1)),
            ("o=g", None),
            ("private", None),
        ] {
            assert_eq!(of_others(mode), others, "{mode}");
        }
    }
}
