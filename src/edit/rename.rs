//! What goes by a top-level key's name, and so does not follow a value to another.

use regex::Regex;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::hiera::OptionTable;
use crate::project::Project;

/// `convert_to: Sensitive` and merges are set for a name.
pub(super) fn lost_options(project: &Project, old: &str, new: &str) -> Option<Diagnostic> {
    let tables = project.shared_options();
    let options = OptionTable::select(&tables, old)?;
    if OptionTable::select(&tables, new).is_some() {
        return None;
    }
    let warning = Diagnostic::new(format!("{old} has lookup_options here, and {new} has none"))
        .at(options.file.location(options.span.start))
        .help("add an entry for the new key, if it needs the same");
    Some(warning)
}

/// The values with a `%{alias('old')}` or `%{lookup('old.part')}`. Puppet gives an empty string
/// for a key that it does not find there, and no error.
pub(super) fn stale_references(project: &Project, old: &str) -> Diagnostics {
    let name = regex::escape(old);
    let mut warnings = Diagnostics::default();
    let Ok(call) = Regex::new(&format!(
        r#"%\{{\s*(?:alias|lookup|hiera)\(['"]{name}['".]"#
    )) else {
        return warnings;
    };
    let warning = Diagnostic::new(format!(
        "this value still asks for {old}, and gets an empty string where no file has it"
    ))
    .help("write the new name there");
    for file in project.read_files().map(|data| &data.file) {
        let Some(document) = file.data().document() else {
            continue;
        };
        document.visit_scalars(|id, _, _| {
            if document.text(id).is_some_and(|text| call.is_match(text)) {
                warnings.add_at(file.location(document.node(id).span.start), warning.clone());
            }
        });
    }
    warnings
}
