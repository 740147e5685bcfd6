//! Finds and parses the main manifest, and each module's manifests, functions and templates.
//!
//! `site-modules/profile/templates/db.erb` becomes the body named `profile/db.erb`.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::builder::Builder;
use super::{Kind, Outline, Unreadable, definitions, expressions, ruby};
use crate::base::source::Span;
use crate::compile::{Code, Place, canonical};
use crate::hiera::{Checkout, File, Module, Resolved};
use crate::puppet::{self, DefinitionKind, Epp, Expr, ExprKind};

struct Source {
    file: Arc<File>,
    role: Role,
    is_installed: bool,
}

enum Role {
    Main,
    Manifest,
    /// With the name by which `epp` and `template` find it.
    Template(String),
    RubyFunction(String),
}

enum Parsed {
    Statements(Vec<Expr>),
    /// The file's name does not say which function will render it.
    Template(Option<Epp>, Option<String>),
    Ruby(String),
}

pub(super) fn outline(code: &Code) -> Outline {
    let hiera = code.hiera;
    let main = files_under(&hiera.checkout, &hiera.manifest()).into_iter();
    let main = main.filter(|(name, _)| name.is_empty() || name.ends_with(".pp"));
    let mut sources = Vec::from_iter(main.map(|(_, file)| Source {
        file,
        role: Role::Main,
        is_installed: false,
    }));
    let in_main = HashSet::<_>::from_iter(sources.iter().map(|it| it.file.clone()));
    let of_modules = hiera.modules.iter().flat_map(|it| of_module(code, it));
    sources.extend(of_modules.filter(|it| !in_main.contains(&it.file)));
    let shared = format!("{}/functions", hiera.environment);
    let shared = files_under(&hiera.checkout, &shared).into_iter();
    let shared = shared.filter(|(name, _)| name.ends_with(".pp"));
    sources.extend(shared.map(|(_, file)| Source {
        file,
        role: Role::Manifest,
        is_installed: false,
    }));
    sources.extend(ruby_functions(&hiera.checkout, &hiera.environment));

    let parsed: Vec<_> = sources.par_iter().with_min_len(8).map(parse).collect();
    let mut builder = Builder::new();
    builder.outline.missing_modules = code.missing_modules().map(String::from).collect();
    for source in &sources {
        if let Role::RubyFunction(name) = &source.role
            && !source.file.name().contains("stdlib/lib/")
        {
            builder.ruby_functions.insert(name.clone());
        }
    }
    for parsed in parsed.iter().flatten() {
        let Parsed::Statements(all) = parsed else {
            continue;
        };
        builder
            .puppet_functions
            .extend(all.iter().filter_map(|it| match &it.kind {
                ExprKind::Definition(it) if it.kind == DefinitionKind::Function => {
                    Some(canonical(&it.name))
                }
                _ => None,
            }));
    }
    for (source, parsed) in sources.into_iter().zip(parsed) {
        builder.source = builder.outline.sources.len();
        (builder.is_installed, builder.span) = (source.is_installed, Span::default());
        let (file, is_own) = (source.file, !source.is_installed);
        builder.outline.sources.push((file.clone(), is_own));
        match parsed {
            Ok(parsed) => add(&mut builder, &source.role, parsed),
            Err((span, reason)) => builder.outline.unreadable.push(Unreadable {
                place: Place { file, span, is_own },
                reason,
                is_main: matches!(source.role, Role::Main),
            }),
        }
    }
    builder.outline
}

fn add(b: &mut Builder, role: &Role, parsed: Parsed) {
    match (role, parsed) {
        (Role::Main, Parsed::Statements(all)) if !all.is_empty() => {
            expressions::block(b, &all);
        }
        // Puppet refuses anything but definitions at the top of a module's manifest.
        (_, Parsed::Statements(all)) => {
            for statement in &all {
                if let ExprKind::Definition(_) | ExprKind::TypeAlias(..) = statement.kind {
                    expressions::lower(b, statement);
                }
            }
        }
        (Role::Template(name), Parsed::Template(epp, erb)) => {
            if let Some(epp) = epp {
                definitions::template(b, name, &epp);
            }
            if let Some(text) = erb {
                b.define(Kind::Ruby, name, |b| ruby::template(b, &text));
            }
        }
        (Role::RubyFunction(name), Parsed::Ruby(text)) => {
            b.define(Kind::Ruby, name, |b| ruby::function(b, name, &text));
        }
        _ => {}
    }
}

fn parse(source: &Source) -> Result<Parsed, (Span, String)> {
    if let Some(why) = source.file.unreadable() {
        return Err((Span::default(), why.lines().take(1).collect()));
    }
    let bytes = source.file.source().encode();
    let text = || String::from_utf8_lossy(&bytes).into_owned();
    let refused = |error: puppet::SyntaxError| (error.span, error.to_string());
    Ok(match &source.role {
        Role::Main | Role::Manifest => Parsed::Statements(puppet::parse(&bytes).map_err(refused)?),
        Role::Template(name) if name.ends_with(".epp") => {
            Parsed::Template(Some(puppet::parse_epp(&bytes).map_err(refused)?), None)
        }
        Role::Template(name) if name.ends_with(".erb") => Parsed::Template(None, Some(text())),
        Role::Template(_) => Parsed::Template(puppet::parse_epp(&bytes).ok(), Some(text())),
        Role::RubyFunction(_) => Parsed::Ruby(text()),
    })
}

fn of_module(code: &Code, module: &Module) -> Vec<Source> {
    let hiera = code.hiera;
    let under = |name: &str| files_under(&hiera.checkout, &format!("{}/{name}", module.folder));
    let is_installed = !code.is_own(module);
    let source = |file, role| Source {
        file,
        role,
        is_installed,
    };
    let manifests = ["manifests", "functions", "types"]
        .into_iter()
        .flat_map(under);
    let manifests = manifests.filter(|(name, _)| name.ends_with(".pp"));
    let mut sources = Vec::from_iter(manifests.map(|(_, file)| source(file, Role::Manifest)));
    for (name, file) in under("templates") {
        sources.push(source(
            file,
            Role::Template(format!("{}{name}", module.name)),
        ));
    }
    if !is_installed {
        sources.extend(ruby_functions(&hiera.checkout, &module.folder));
    }
    sources
}

fn ruby_functions(checkout: &Checkout, folder: &str) -> Vec<Source> {
    let under = |name| files_under(checkout, &format!("{folder}/lib/puppet/{name}"));
    let function = |(name, file): (String, _)| {
        let name = name.strip_suffix(".rb")?.trim_start_matches('/');
        Some(Source {
            file,
            role: Role::RubyFunction(name.replace('/', "::")),
            is_installed: false,
        })
    };
    let files = ["functions", "parser/functions", "datatypes"]
        .into_iter()
        .flat_map(under);
    files.filter_map(function).collect()
}

/// A file, or every file under a folder, in order and each with the rest of its path.
fn files_under(checkout: &Checkout, path: &str) -> Vec<(String, Arc<File>)> {
    let mut files = Vec::from_iter(checkout.file(path).map(|file| (String::new(), file)));
    let mut seen = HashSet::new();
    let mut waiting = vec![String::new()];
    while let Some(folder) = waiting.pop() {
        for name in checkout.names(format!("{path}{folder}")) {
            let rest = format!("{folder}/{name}");
            match checkout.resolve(format!("{path}{rest}")) {
                // A template may be `.bashrc.erb`, but an editor's hidden file is none.
                _ if name.starts_with('.')
                    && !name.ends_with(".erb")
                    && !name.ends_with(".epp") => {}
                Resolved::File(file) => files.push((rest, file)),
                Resolved::Folder(real) if seen.insert(real.clone()) => waiting.push(rest),
                _ => {}
            }
        }
    }
    files.sort();
    files
}
