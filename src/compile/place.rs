//! Places in Puppet code, and the chains of them that lead to a resource.
//!
//! A file that `apache::vhost` declares has the chain `vhost.pp:2210`, `shop.pp:13`,
//! `role/web.pp:3`, `site.pp:14`. The first of those in the repository's own code is `shop.pp:13`.

use std::fmt;
use std::sync::Arc;

use crate::base::diagnostic::Location;
use crate::base::source::Span;
use crate::hiera::File;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub(crate) file: Arc<File>,
    pub(crate) span: Span,
    /// It is not in a module that `--modulepath` or a Puppetfile brings in.
    pub(crate) is_own: bool,
}

impl Place {
    pub(crate) fn line(&self) -> usize {
        self.file.source().line(self.span.start)
    }

    pub(crate) fn location(&self) -> Location {
        Location {
            file: self.file.name().into(),
            line: self.line(),
            key: None,
        }
    }

    /// Another span of the same file.
    pub(super) fn at(&self, span: Span) -> Self {
        Self {
            span,
            ..self.clone()
        }
    }
}

/// `manifests/site.pp:3`
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().fmt(f)
    }
}

/// A place, then the declarations and calls that led to it.
#[derive(Clone, Debug)]
pub(crate) struct Chain(Arc<Link>);

#[derive(Debug)]
struct Link {
    place: Place,
    caller: Option<Chain>,
}

/// A long chain would overflow the stack if each link dropped the next.
impl Drop for Link {
    fn drop(&mut self) {
        let mut next = self.caller.take();
        while let Some(mut link) = next.and_then(|chain| Arc::into_inner(chain.0)) {
            next = link.caller.take();
        }
    }
}

impl Chain {
    pub(super) fn new(place: Place, caller: Option<Chain>) -> Self {
        Self(Arc::new(Link { place, caller }))
    }

    /// The innermost place.
    pub(crate) fn place(&self) -> &Place {
        &self.0.place
    }

    /// From the innermost place outwards.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Place> {
        std::iter::successors(Some(self), |chain| chain.0.caller.as_ref()).map(Self::place)
    }

    /// The innermost place in the repository's own code.
    pub(crate) fn own_place(&self) -> Option<&Place> {
        self.places().find(|place| place.is_own)
    }
}
