//! What goes by a top-level key's name or its file, and so does not follow a value.

use std::path::Path;

use regex::Regex;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::hiera::OptionTable;
use crate::project::Project;

/// `convert_to: Sensitive` and merges are set for a name, and only for the nodes that read the file
/// which sets them. Each side is a file and a top-level key.
pub(super) fn lost_options(
    project: &Project,
    (from, old): (&Path, &str),
    (to, new): (&Path, &str),
) -> Option<Diagnostic> {
    let tables_for = |path: &Path| {
        let file = project
            .hiera
            .checkout
            .file(std::path::absolute(path).ok()?)?;
        let own = project.hiera.option_table(&file).into_iter().flatten();
        Some(Vec::from_iter(own.chain(project.shared_options())))
    };
    let (before, after) = (tables_for(from)?, tables_for(to)?);
    let options = OptionTable::select(&before, old)?;
    let lack = match OptionTable::select(&after, new) {
        None => "none",
        Some(own) if own.convert_to.is_none() && options.convert_to.is_some() => "no convert_to",
        Some(_) => return None,
    };
    let message = format!(
        "{old} has lookup_options here, and {new} in {} has {lack}",
        to.display()
    );
    let warning = Diagnostic::new(message)
        .at(options.file.location(options.span.start))
        .help(format!(
            "if it needs the same, give {new} an entry in a file that its nodes read"
        ));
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
