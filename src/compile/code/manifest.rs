//! One parsed `.pp` file, with its definitions taken out of its statements.
//!
//! `class a { define b { } } include a` defines `a` and `a::b`, and has one statement.

use std::collections::HashSet;
use std::sync::Arc;

use crate::base::source::Span;
use crate::compile::pattern::Pattern;
use crate::compile::place::Place;
use crate::compile::text::canonical;
use crate::hiera::{Checkout, File, Resolved};
use crate::puppet::{self, Definition, DefinitionKind, Expr, ExprKind};

#[derive(Debug)]
pub(crate) struct Manifest {
    /// The start of the file.
    pub(crate) place: Place,
    pub(crate) statements: Vec<Expr>,
    /// Classes, defined types and functions.
    pub(crate) definitions: Vec<Arc<Defined>>,
    pub(crate) aliases: Vec<Arc<Alias>>,
    pub(crate) nodes: Vec<Arc<NodeBlock>>,
    /// Where and why it could not be read. It then holds nothing.
    pub(crate) error: Option<(Place, String)>,
}

#[derive(Debug)]
pub(crate) struct Defined {
    /// In lower case, and with the name of any class that it is written in.
    pub(crate) name: String,
    pub(crate) definition: Definition,
    pub(crate) place: Place,
}

#[derive(Debug)]
pub(crate) struct Alias {
    /// In lower case.
    pub(crate) name: String,
    pub(crate) meaning: Expr,
    pub(crate) place: Place,
}

#[derive(Debug)]
pub(crate) struct NodeBlock {
    pub(crate) names: Vec<NodeName>,
    pub(crate) body: Vec<Expr>,
    pub(crate) place: Place,
}

#[derive(Debug)]
pub(crate) enum NodeName {
    /// In lower case.
    Name(String),
    Pattern(Pattern),
    Default,
}

impl Manifest {
    pub(super) fn parse(place: Place) -> Self {
        let parsed = read(&place, puppet::parse);
        let mut manifest = Self {
            place,
            statements: Vec::new(),
            definitions: Vec::new(),
            aliases: Vec::new(),
            nodes: Vec::new(),
            error: None,
        };
        match parsed {
            Ok(statements) => manifest.statements = manifest.sort_out(statements, None),
            Err(error) => manifest.error = Some(error),
        }
        manifest
    }

    /// Keeps the definitions, and gives back the other statements.
    fn sort_out(&mut self, statements: Vec<Expr>, class: Option<&str>) -> Vec<Expr> {
        let mut others = Vec::new();
        for statement in statements {
            let place = self.place.at(statement.span);
            match statement.kind {
                ExprKind::Definition(mut definition) => {
                    let name = match class {
                        Some(outer) => format!("{outer}::{}", canonical(&definition.name)),
                        None => canonical(&definition.name),
                    };
                    if definition.kind == DefinitionKind::Class {
                        definition.body = self.sort_out(definition.body, Some(&name));
                    }
                    let definition = *definition;
                    self.definitions.push(Arc::new(Defined {
                        name,
                        definition,
                        place,
                    }));
                }
                ExprKind::TypeAlias(name, meaning) => {
                    if let ExprKind::Type(name) = &name.kind {
                        let (name, meaning) = (canonical(name), *meaning);
                        self.aliases.push(Arc::new(Alias {
                            name,
                            meaning,
                            place,
                        }));
                    }
                }
                ExprKind::Node(block) => self.nodes.push(Arc::new(NodeBlock {
                    names: block.tests.iter().filter_map(node_name).collect(),
                    body: block.body,
                    place,
                })),
                _ => others.push(statement),
            }
        }
        others
    }
}

fn node_name(written: &Expr) -> Option<NodeName> {
    Some(match &written.kind {
        ExprKind::Regex(source) => NodeName::Pattern(Pattern::new(source)),
        ExprKind::Default => NodeName::Default,
        _ => match written.as_text()?.to_lowercase() {
            name if name == "default" => NodeName::Default,
            name => NodeName::Name(name),
        },
    })
}

/// Parses the file that a place is in.
pub(super) fn read<T>(
    place: &Place,
    parse: fn(&[u8]) -> Result<T, puppet::SyntaxError>,
) -> Result<T, (Place, String)> {
    match place.file.unreadable() {
        Some(why) => Err((place.at(Span::default()), why.lines().take(1).collect())),
        None => parse(&place.file.source().encode())
            .map_err(|error| (place.at(error.span), error.to_string())),
    }
}

/// A file, or every manifest under a folder, in the order in which Puppet reads them.
pub(super) fn files_at(checkout: &Checkout, path: &str) -> Vec<(String, Arc<File>)> {
    let mut files = Vec::from_iter(checkout.file(path).map(|file| (path.to_owned(), file)));
    let mut seen = HashSet::new();
    let mut waiting = vec![path.to_owned()];
    while let Some(folder) = waiting.pop() {
        for name in checkout.names(&folder) {
            let path = format!("{folder}/{name}");
            match checkout.resolve(&path) {
                _ if name.starts_with('.') => {}
                Resolved::File(file) if name.ends_with(".pp") => files.push((path, file)),
                Resolved::Folder(real) if seen.insert(real.clone()) => waiting.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    files
}
