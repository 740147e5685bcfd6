//! The nodes of a document, as they were written.

use super::{Error, Problem};
use crate::base::source::Span;

/// A node's place in its [`Document`]. Ids rise in the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// A `|` block.
    Literal,
    /// A `>` block.
    Folded,
}

impl Style {
    pub(crate) fn is_block(self) -> bool {
        matches!(self, Self::Literal | Self::Folded)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Starts at the anchor or tag. A block scalar's covers its header and trailing blank
    /// lines; a block list's or map's ends with its last value.
    pub(crate) span: Span,
    pub(crate) tag: Option<Box<str>>,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Scalar {
        text: Box<str>,
        style: Style,
    },
    List {
        items: Vec<NodeId>,
        flow: bool,
    },
    /// Duplicate keys and `<<` are kept; [`Document::entries`] resolves them.
    Map {
        pairs: Vec<Entry>,
        flow: bool,
    },
    Alias(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) key: NodeId,
    pub(crate) value: NodeId,
}

/// What a document was read as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    #[default]
    Yaml,
    Json,
}

/// The first document of a file, the only one that Puppet reads.
///
/// Depth and alias expansion are bounded when it is built, so any walk over it may recurse
/// and follow aliases.
#[derive(Clone, Debug, Default)]
pub(crate) struct Document {
    pub(super) nodes: Vec<Node>,
    pub(super) end: usize,
    pub(super) syntax: Syntax,
    pub(super) nonstandard: Option<usize>,
}

impl Document {
    /// None for a file that is empty or holds only comments.
    pub(crate) fn root(&self) -> Option<NodeId> {
        (!self.nodes.is_empty()).then_some(NodeId(0))
    }

    pub(crate) fn syntax(&self) -> Syntax {
        self.syntax
    }

    /// The first comment or unknown escape in JSON. Ruby accepts them, and most parsers don't.
    pub(crate) fn nonstandard_json(&self) -> Option<Error> {
        let problem = Problem::Json("the standard has no comments, and no such escape");
        Some(Error::new(self.nonstandard?, problem))
    }

    /// Where the text that Puppet reads ends.
    pub(crate) fn end(&self) -> usize {
        self.end
    }

    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// Every node, in the order of the text.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).map(NodeId).zip(&self.nodes)
    }

    /// A node's span without its anchor and tag.
    pub(crate) fn content_span(&self, id: NodeId, text: &[u8]) -> Span {
        let span = self.node(id).span;
        let mut rest = span.of(text);
        let mut is_after_property = false;
        while let [first @ (b'&' | b'!' | b'#'), ..] = rest {
            let is_end = |byte: &u8| match first {
                b'#' => b"\r\n".contains(byte),
                _ => byte.is_ascii_whitespace(),
            };
            if *first == b'#' && !is_after_property {
                break;
            }
            rest = rest[rest.iter().position(is_end).unwrap_or(rest.len())..].trim_ascii_start();
            is_after_property = true;
        }
        Span::new(span.end - rest.len(), span.end)
    }

    /// The node that an alias names, or the node itself.
    pub(crate) fn follow(&self, id: NodeId) -> NodeId {
        match self.node(id).kind {
            Kind::Alias(target) => target,
            _ => id,
        }
    }

    /// A scalar's text before any typing, through an alias.
    pub(crate) fn text(&self, id: NodeId) -> Option<&str> {
        match &self.node(self.follow(id)).kind {
            Kind::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A list's items, through an alias.
    pub(crate) fn items(&self, id: NodeId) -> Option<&[NodeId]> {
        match &self.node(self.follow(id)).kind {
            Kind::List { items, .. } => Some(items),
            _ => None,
        }
    }
}
