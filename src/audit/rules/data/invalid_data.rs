//! A data file that Puppet rejects or misreads.

use std::sync::Arc;

use super::{each_file, refused_by_server, subject};
use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding, Project, Severity};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::hiera::{Cause, Expression, Fault, LOOKUP_OPTIONS, Layer, Level, interpolations};
use crate::yaml::{Document, Kind, NodeId, Role};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    each_file(cx.repo, |data| {
        let Some(level) = cx.repo.readers(data).next() else {
            return Vec::new();
        };
        let mut findings = Vec::from_iter(whole_file(cx.repo, data, level.reads_json()));
        if let Some(document) = data.file.data().document() {
            if !level.reads_json() {
                findings.extend(refused_by_server(cx.repo, &data.file));
            }
            findings.extend(values(data, document));
            findings.extend(stray_variables(data, document));
            findings.extend(options(cx.repo, data, &level.config.layer));
            findings.extend(second_document(data, document));
        }
        findings
    })
}

fn whole_file(repo: &Project, data: &DataFile, as_json: bool) -> Option<Finding> {
    let fault = data.file.fault(as_json)?;
    let at = Span::new(fault.offset(), fault.offset());
    let mut finding = Finding::new(&data.file, at, fault.to_string()).help(fault.help());
    if fault.is_ours() {
        finding = finding.note("the file was not analysed");
    } else if fault.is_fatal() {
        finding = finding.note("every lookup fails for a node whose hierarchy holds this file");
    } else if *fault == Fault::NotAMap {
        finding = finding.note("Puppet 7 warns, and Puppet 8 fails every lookup that opens it");
    }
    let is_unread = fault.is_ours() || data.file.data().document().is_none();
    Some(finding.unsettles(is_unread && repo.hiera.levels.iter().any(Level::decrypts)))
}

fn values(data: &DataFile, document: &Document) -> Vec<Finding> {
    let faulty = Vec::from_iter(
        document
            .nodes()
            .filter_map(|(id, _)| Some((id, fault(document, id)?))),
    );
    let mut findings = Vec::new();
    if faulty.is_empty() {
        return findings;
    }
    let is_live = document.liveness();
    document.visit_scalars(|id, path, role| {
        let at = faulty.binary_search_by_key(&id, |(id, _)| *id).ok();
        if let Some((_, cause)) = at.and_then(|at| faulty.get(at))
            && role == Role::Value
            && is_live(id)
        {
            let lead = format!("looking up {} fails", subject(Some(path)));
            findings.push(failing(data, document.node(id).span, &lead, cause).key(path));
        }
    });
    findings
}

/// Apache's `%{Referer}i` and Logstash's `%{+YYYY}` are variables to Hiera, and none is defined.
fn stray_variables(data: &DataFile, document: &Document) -> Vec<Finding> {
    let is_of_name = |c: char| c.is_ascii_alphanumeric() || "_:-".contains(c);
    // Facter makes a fact's name lower case, and a variable's can't start with a capital.
    let is_stray = |inside| match Expression::parse(inside) {
        Ok(Expression::Variable(it)) => {
            it.name.starts_with(|c: char| c.is_ascii_uppercase())
                || !it.name.chars().all(is_of_name)
        }
        _ => false,
    };
    let has_stray = |id| {
        let mut found = interpolations(document.text(id).unwrap_or_default());
        found.any(|(_, inside)| is_stray(inside))
    };
    let mut findings = Vec::new();
    if !document.nodes().any(|(id, _)| has_stray(id)) {
        return findings;
    }
    let effect = "a `%{...}` that names no variable, which Puppet 7 drops and Puppet 8 fails on";
    document.visit_scalars(|id, path, role| {
        if role == Role::Value && has_stray(id) && fault(document, id).is_none() {
            let message = format!("{} holds {effect}", subject(Some(path)));
            let finding = Finding::new(&data.file, document.node(id).span, message)
                .key(path)
                .one_of(data.file.name(), format!("values hold {effect}"))
                .help("write a plain `%{` as `%{literal('%')}{`, and quote a function's argument");
            findings.push(finding.severity(Severity::Warning));
        }
    });
    findings
}

/// Why Puppet can't deliver a scalar as a value.
fn fault(document: &Document, id: NodeId) -> Option<Cause> {
    let Kind::Scalar { text, .. } = &document.node(id).kind else {
        return None;
    };
    if text.starts_with(':') && matches!(document.value(id), Value::Symbol(_)) {
        return Some(Cause::NotData("a `:symbol`"));
    }
    interpolations(text).find_map(|(span, inside)| match Expression::parse(inside) {
        Ok(Expression::Alias(_)) if span.range() != (0..text.len()) => Some(Cause::PartialAlias),
        Ok(_) => None,
        Err(error) => Some(error.into()),
    })
}

fn options(repo: &Project, data: &DataFile, layer: &Layer) -> Vec<Finding> {
    let Some(table) = repo.hiera.option_table(&data.file) else {
        return Vec::new();
    };
    let table = table.and_then(|table| match layer {
        Layer::Module(name) => table.check_namespace(name).map(|()| table),
        _ => Ok(table),
    });
    let table = table.and_then(|table| {
        let meets_another = || {
            repo.shared_options()
                .iter()
                .any(|it| !Arc::ptr_eq(it, &table))
        };
        match table.check_mergeable() {
            Err(cause) if meets_another() => Err(cause),
            _ => Ok(table),
        }
    });
    match table {
        Ok(table) if table.varies => Vec::new(),
        Ok(table) => Vec::from_iter(table.entries().filter_map(|(name, entry)| {
            let lead = format!("looking up `{name}` fails");
            Some(failing(data, entry.span, &lead, &entry.check().err()?).key(name))
        })),
        Err(cause) => {
            let span = data
                .file
                .data()
                .key_span(LOOKUP_OPTIONS)
                .unwrap_or_default();
            vec![failing(data, span, "every lookup fails", &cause).key(LOOKUP_OPTIONS)]
        }
    }
}

fn failing(data: &DataFile, span: Span, lead: &str, cause: &Cause) -> Finding {
    let Diagnostic { message, help, .. } = Diagnostic::from(cause);
    let help = help.first().map_or("correct the entry", String::as_str);
    Finding::new(&data.file, span, format!("{lead}: {message}")).help(help)
}

/// One that holds secrets is reported as `unreachable-secret`.
fn second_document(data: &DataFile, document: &Document) -> Option<Finding> {
    let mut at = document.end();
    let rest = data.file.source().bytes().get(at..)?;
    if data.secrets().any(|secret| secret.span().start >= at) {
        return None;
    }
    rest.split_inclusive(|&byte| byte == b'\n')
        .find_map(|line| {
            let (span, text) = (Span::new(at, at + line.len()), line.trim_ascii());
            at = span.end;
            let is_blank = ["#", "---", "...", "%"]
                .iter()
                .any(|it| text.starts_with(it.as_bytes()));
            (!is_blank && !text.is_empty()).then(|| {
                Finding::new(
                    &data.file,
                    span,
                    "Puppet reads only a file's first YAML document",
                )
                .label("this and what follows is lost")
                .help("remove the `---` or `...` above it")
                .severity(Severity::Warning)
            })
        })
}
