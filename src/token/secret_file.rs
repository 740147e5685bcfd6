//! A file's tokens, each with its place in the YAML.

use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::limits;
use crate::base::source::{Source, Span};
use crate::token::{self, Ciphertext, Damage, Scan, Tag, Token};
use crate::yaml::{self, Document, KeyPath, Kind, NodeId, Role, Style};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Value {
        key: KeyPath,
        node: NodeId,
        style: Style,
        /// A duplicate key or a merge overrides the value.
        shadowed: bool,
    },
    /// In a key of the hash at this path. Puppet does not decrypt keys.
    Key(KeyPath),
    Comment,
    /// In a file that is not YAML, or in a document after the first.
    Text,
}

impl Place {
    pub(crate) fn key(&self) -> Option<&KeyPath> {
        match self {
            Self::Value { key, .. } | Self::Key(key) => Some(key),
            Self::Comment | Self::Text => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Secret {
    pub(crate) token: Token,
    pub(crate) place: Place,
}

/// Text that is, or looks like, a secret that we can't handle.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    pub(crate) span: Span,
    pub(crate) kind: FlawKind,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FlawKind {
    Damaged(Damage),
    /// A token inside a `!!binary` value. Puppet decrypts it, but it has no bytes of its own
    /// in the file to replace.
    Hidden(Tag),
}

#[derive(Clone, Debug)]
pub(crate) struct SecretFile {
    /// The file as its author meant it; see [`Document::read`].
    pub(crate) document: Result<Document, yaml::Error>,
    /// In the order of the text, as are the flaws.
    pub(crate) secrets: Vec<Secret>,
    pub(crate) flaws: Vec<Flaw>,
}

impl SecretFile {
    pub(crate) fn of(source: &Source) -> Self {
        Self::with_document(source, Document::read(source))
    }

    /// For a caller that has parsed the file already.
    pub(crate) fn with_document(source: &Source, document: Result<Document, yaml::Error>) -> Self {
        let scan = token::scan(source.bytes());
        let listed = list(source, &scan, document.as_ref().ok()).filter(|_| !scan.is_past_limit());
        let document = match listed {
            Some(_) => document,
            None => Err(yaml::Error::new(0, yaml::Problem::TooManyTokens)),
        };
        // Past a limit, the tokens are still listed, without their key paths.
        let (secrets, flaws) = listed
            .or_else(|| list(source, &scan, None))
            .unwrap_or_default();
        Self {
            document,
            secrets,
            flaws,
        }
    }

    /// A file past one of our limits is refused, not treated as plain text.
    pub(crate) fn check_limits(&self, source: &Source) -> Result<(), Diagnostic> {
        match &self.document {
            Err(error) if error.is_limit() => Err(error.in_file(source)),
            _ => Ok(()),
        }
    }

    /// Why the file's tokens have no key paths, if it has any tokens.
    pub(crate) fn yaml_warning(&self, source: &Source) -> Option<Diagnostic> {
        let error = self
            .document
            .as_ref()
            .err()
            .filter(|_| !self.secrets.is_empty())?;
        let mut warning = error.in_file(source);
        warning.message += "; treating the file as plain text";
        Some(warning)
    }

    /// For each secret, whether a decrypting level would replace it by its plaintext. One
    /// that is wrapped in a `|` block, or used as a key, reaches the node as ciphertext.
    pub(crate) fn served(&self, source: &Source) -> Vec<bool> {
        let node_of = |secret: &Secret| match secret.place {
            Place::Value { node, .. } => Some(node),
            _ => None,
        };
        let mut served = Vec::with_capacity(self.secrets.len());
        for group in self.secrets.chunk_by(|a, b| node_of(a) == node_of(b)) {
            let text = || self.document.as_ref().ok()?.text(node_of(group.first()?)?);
            let text = text().unwrap_or_default();
            let tokens = token::served(text).unwrap_or_default();
            if tokens.len() == group.len() {
                served.extend(group.iter().map(|_| true));
                continue;
            }
            let opened: std::collections::HashSet<Ciphertext> = tokens
                .iter()
                .map(|token| token.ciphertext(text.as_bytes()))
                .collect();
            let is_opened =
                |secret: &Secret| opened.contains(&secret.token.ciphertext(source.bytes()));
            served.extend(group.iter().map(is_opened));
        }
        served
    }
}

/// None past the limit on key paths.
fn list(
    source: &Source,
    scan: &Scan,
    document: Option<&Document>,
) -> Option<(Vec<Secret>, Vec<Flaw>)> {
    let starts = Vec::from_iter(scan.tokens.iter().map(|token| token.span.start));
    let secrets = scan
        .tokens
        .iter()
        .cloned()
        .zip(locate(source, document, &starts)?);
    let secrets = secrets
        .map(|(token, place)| Secret { token, place })
        .collect();

    let damaged = scan
        .damaged
        .iter()
        .map(|bad| (bad.span, FlawKind::Damaged(bad.damage)));
    let mut flaws = Vec::from_iter(
        damaged.chain(
            document
                .into_iter()
                .flat_map(hidden_tokens)
                .take(limits::TOKENS),
        ),
    );
    flaws.sort_by_key(|(span, _)| *span);
    let starts = Vec::from_iter(flaws.iter().map(|(span, _)| span.start));
    let flaws = flaws.into_iter().zip(locate(source, document, &starts)?);
    Some((
        secrets,
        flaws
            .map(|((span, kind), place)| Flaw { span, kind, place })
            .collect(),
    ))
}

/// The place of each of some offsets, which come in order. None past the limit on key paths.
fn locate(source: &Source, document: Option<&Document>, offsets: &[usize]) -> Option<Vec<Place>> {
    let Some(document) = document.filter(|_| !offsets.is_empty()) else {
        return Some(guess_places(source, offsets));
    };
    let (read, unread) = offsets.split_at(offsets.partition_point(|&at| at < document.end()));
    let mut places = vec![Place::Comment; read.len()];
    let is_live = document.liveness();
    let mut path_bytes = 0;
    document.visit_scalars(|id, path, role| {
        let node = document.node(id);
        let Kind::Scalar { style, .. } = node.kind else {
            return;
        };
        // A block's header line may end in a comment.
        let start = if style.is_block() {
            source.line_span(node.span.start).end
        } else {
            node.span.start
        };
        let first = read.partition_point(|&at| at < start);
        let inside = read[first..].iter().take_while(|&&at| at < node.span.end);
        for (place, _) in places[first..].iter_mut().zip(inside) {
            path_bytes += path.size();
            if path_bytes > limits::KEY_PATH_BYTES {
                return;
            }
            *place = match role {
                Role::Key if !is_live(id) => Place::Key(path.clone()),
                Role::Key | Role::Value => Place::Value {
                    key: path.clone(),
                    node: id,
                    style,
                    shadowed: !is_live(id),
                },
            };
        }
    });
    places.extend(guess_places(source, unread));
    (path_bytes <= limits::KEY_PATH_BYTES).then_some(places)
}

/// With no YAML to go by, only a line that starts with `#` counts as a comment.
fn guess_places(source: &Source, offsets: &[usize]) -> Vec<Place> {
    let guess = |&at: &usize| {
        let line = source.slice(source.line_span(at));
        let line = line.strip_prefix(crate::base::source::BOM).unwrap_or(line);
        if line.trim_ascii_start().starts_with(b"#") {
            Place::Comment
        } else {
            Place::Text
        }
    };
    offsets.iter().map(guess).collect()
}

/// Each is placed at the last byte of its value.
fn hidden_tokens(document: &Document) -> impl Iterator<Item = (Span, FlawKind)> {
    let is_binary = |node: &yaml::Node| {
        matches!(node.kind, Kind::Scalar { .. })
            && node
                .tag
                .as_deref()
                .is_some_and(|tag| tag.ends_with("binary"))
    };
    document
        .nodes()
        .filter(move |(_, node)| is_binary(node))
        .flat_map(|(id, node)| {
            let tokens = document.value(id).as_str().and_then(token::served);
            let span = Span::new(node.span.end - 1, node.span.end);
            tokens
                .into_iter()
                .flatten()
                .map(move |token| (span, FlawKind::Hidden(token.method)))
        })
}

impl Location {
    pub(crate) fn new(source: &Source, span: Span, place: &Place) -> Self {
        Self {
            file: source.path().into(),
            line: source.line(span.start),
            key: place
                .key()
                .filter(|key| !key.segments().is_empty())
                .cloned(),
        }
    }
}

impl Secret {
    pub(crate) fn location(&self, source: &Source) -> Location {
        Location::new(source, self.token.span, &self.place)
    }
}

impl Flaw {
    pub(crate) fn location(&self, source: &Source) -> Location {
        Location::new(source, self.span, &self.place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_token_gets_its_place() {
        let text = "\
# ENC[AAAA]
a: ENC[AAAA]
a: &kept
  - {b.c: 'ENC[AAAA]'}
<<: {d: 'ENC[AAAA]'}
e: | # ENC[AAAA]
  ENC[AA
  AA]
f: {'ENC[AAAA]': 1}
g: !!binary RU5DW0FBQUFd
---
h: ENC[AAAA]
";
        let source = Source::new("f", text.into());
        let inventory = SecretFile::of(&source);
        let places = inventory.secrets.iter().zip(inventory.served(&source));
        let places = places.map(|(secret, served)| match &secret.place {
            Place::Value { key, shadowed, .. } => {
                format!("{key} shadowed={shadowed} served={served}")
            }
            Place::Key(key) => format!("key of {key}"),
            other => format!("{other:?}"),
        });
        assert_eq!(
            Vec::from_iter(places),
            [
                "Comment",
                "a shadowed=true served=true",
                "a.0.\"b.c\" shadowed=false served=true",
                "d shadowed=false served=true",
                "Comment",
                "e shadowed=false served=false",
                "key of f",
                "Text",
            ]
        );
        assert_eq!(inventory.flaws[0].kind, FlawKind::Hidden(Tag::Pkcs7));
        assert_eq!(inventory.flaws[0].place.key().unwrap().to_string(), "g");
    }
}
