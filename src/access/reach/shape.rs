//! The paths that a location can name, given what each of its variables can be.

use std::sync::OnceLock;

use super::forms::Form;
use super::route::{Exit, Filling, PathPattern, Piece, glob_pieces};
use crate::access::model::{Model, Target, plain_reference, reference};
use crate::access::solve::{Goal, Steps};
use crate::base::limits;
use crate::base::value::Value;
use crate::compile::trace::claims::Claims;
use crate::compile::trace::scope::ScopeId;
use crate::compile::trace::term::TermId;
use crate::hiera::{
    Level, Location, LocationKind, Part, Placement, Resolved, Template, escape_glob,
};

/// Text with a term in the place of each variable.
pub(in crate::access) enum Segment {
    Pieces(Vec<Piece>),
    Term(TermId),
}

/// A pattern, and the form that each term has in it.
pub(in crate::access) struct Shape {
    pub(super) pattern: PathPattern,
    terms: Vec<(TermId, Form)>,
    is_glob: bool,
    /// A folder that need not exist for `..` to leave it.
    datadir: Option<String>,
    exit: OnceLock<Option<Exit>>,
}

/// Values for a location's terms that should make it open a file.
pub(in crate::access) struct Opening {
    pub(in crate::access) goals: Vec<(TermId, Goal)>,
    pub(super) manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    /// Each value is one that an honest node could have.
    Direct,
    /// A value names subfolders.
    Descends,
    Climbs,
    /// Two values wrap part of a glob in braces.
    Braces,
}

impl Shape {
    pub(super) fn has_free_text(&self) -> bool {
        self.pattern
            .pieces()
            .iter()
            .any(|piece| matches!(piece, Piece::Free(_)))
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = TermId> {
        self.terms.iter().map(|(term, _)| *term)
    }

    /// The goals for a filling of the holes.
    pub(super) fn goals(&self, filling: &[String]) -> Vec<(TermId, Goal)> {
        let goal = |(term, form): &(TermId, Form)| {
            let mut text = String::new();
            for piece in form {
                match piece {
                    Piece::Char(character) => text.push(*character),
                    Piece::Free(hole) | Piece::Given(hole) => {
                        text.extend(filling.get(*hole).map(String::as_str))
                    }
                    _ => {}
                }
            }
            (*term, Goal::Is(text.into()))
        };
        self.terms.iter().map(goal).collect()
    }

    /// The goals under which the whole shape spells a text.
    pub(in crate::access) fn spelling(&self, text: &str) -> Vec<Vec<(TermId, Goal)>> {
        let fillings = self.pattern.spelling(text);
        fillings.iter().map(|filling| self.goals(filling)).collect()
    }

    pub(super) fn direct(&self, path: &str) -> impl Iterator<Item = Opening> + use<'_> {
        (self.pattern.direct(path).into_iter()).map(|filling| self.opening(filling))
    }

    /// Every way to open a path, the plainest first.
    pub(in crate::access) fn openings<'s>(
        &'s self,
        model: &'s Model,
        path: &'s str,
    ) -> impl Iterator<Item = Opening> {
        self.direct(path).chain(self.indirect(model, path))
    }

    pub(super) fn indirect<'s>(
        &'s self,
        model: &'s Model,
        path: &'s str,
    ) -> impl Iterator<Item = Opening> {
        let exit = std::iter::once_with(move || self.exit(model)).flatten();
        let traversals = exit.flat_map(|exit| self.pattern.traversals(exit, path));
        let traversals = traversals.map(|filling| self.opening(filling));
        let braces = std::iter::once_with(move || self.braces(model, path)).flatten();
        traversals.chain(braces)
    }

    pub(super) fn exit(&self, model: &Model) -> Option<&Exit> {
        let folders = model.folders.iter().chain(&self.datadir);
        let find = || self.pattern.exit(folders.map(String::as_str));
        self.exit.get_or_init(find).as_ref()
    }

    fn opening(&self, mut filling: Filling) -> Opening {
        let climbs = |text: &String| text.split('/').any(|name| name == "..") || text == ".";
        let manner = match &filling {
            texts if texts.iter().any(climbs) => Manner::Climbs,
            texts if texts.iter().any(|text| text.contains('/')) => Manner::Descends,
            _ => Manner::Direct,
        };
        if self.is_glob {
            filling
                .iter_mut()
                .for_each(|text| *text = escape_glob(text));
        }
        let goals = self.goals(&filling);
        Opening { goals, manner }
    }

    fn braces(&self, model: &Model, path: &str) -> Option<Opening> {
        let (bridged, first, last) = self.pattern.bridged().filter(|_| self.is_glob)?;
        let exit = bridged.exit(model.folders.iter().map(String::as_str))?;
        let mut filling = bridged.traversals(&exit, path).next()?;
        filling[first] = format!("{{{},", escape_glob(&filling[first]));
        filling[last] = "}".into();
        Some(Opening {
            goals: self.goals(&filling),
            manner: Manner::Braces,
        })
    }
}

impl Model<'_> {
    /// The terms of the variables that decide which file a location names.
    pub(crate) fn location_terms(
        &self,
        level: &Level,
        location: &Location,
        scope: ScopeId,
    ) -> std::vec::IntoIter<TermId> {
        let shared = level.datadir.template.variables().map(|each| (None, each));
        let own = location
            .template
            .variables()
            .map(|each| (Some(location), each));
        let term = |(within, each)| self.program.term(scope, &reference(level, within, each));
        shared.chain(own).map(term).collect::<Vec<_>>().into_iter()
    }

    /// A location's shapes for one node, or with a hole for whatever its certificate decides.
    pub(in crate::access) fn shapes(
        &self,
        level: &Level,
        location: &Location,
        scope: ScopeId,
        node: Option<&Claims>,
    ) -> Vec<Shape> {
        let is_glob = location.kind == LocationKind::Glob;
        let segment = |within, part: &Part| match part {
            Part::Literal(text) if is_glob => Segment::Pieces(glob_pieces(text)),
            Part::Literal(text) => Segment::Pieces(characters(text)),
            Part::Variable(variable) => Segment::Term(
                self.program
                    .term(scope, &reference(level, within, variable)),
            ),
        };
        let (datadir, path) = (&level.datadir.template.parts, &location.template.parts);
        let is_absolute =
            matches!(path.first(), Some(Part::Literal(text)) if text.starts_with('/'));
        let is_outside = is_absolute || level.datadir.placement == Placement::Outside;
        if is_outside || location.kind == LocationKind::Uri {
            return Vec::new();
        }
        let in_path: Vec<_> = path
            .iter()
            .map(|part| segment(Some(location), part))
            .collect();
        if let Some(shapes) = node.and_then(|node| self.absolute_shapes(&in_path, node)) {
            return shapes;
        }
        let segments: Vec<_> = (datadir.iter().map(|part| segment(None, part)))
            .chain([Segment::Pieces(characters("/"))])
            .chain(in_path)
            .collect();
        let mut shapes = self.text_shapes(&segments, node, &Steps::default());
        for shape in &mut shapes {
            shape.is_glob = is_glob;
            shape.pattern = self.through_links(PathPattern::new(shape.pattern.pieces()));
            if let ([Part::Literal(folder)], Some(Part::Variable(_))) = (&datadir[..], path.first())
            {
                shape.datadir = Some(folder.clone());
            }
        }
        shapes
    }

    /// `%{absent}/%{fact}` is an absolute path, in which a fact can spell out the repository's.
    fn absolute_shapes(&self, path: &[Segment], node: &Claims) -> Option<Vec<Shape>> {
        let [
            Segment::Term(first),
            Segment::Pieces(slash),
            Segment::Term(second),
            ..,
        ] = path
        else {
            return None;
        };
        let is_absent =
            !self.follows_facts(*first) && self.evaluator(node).value(*first) == Some(Value::Null);
        if !is_absent || *slash != characters("/") || !self.follows_facts(*second) {
            return None;
        }
        let root = self.hiera.checkout.root().to_string_lossy();
        let root = characters(&format!("{}/", root.trim_start_matches('/')));
        let mut shapes = self.text_shapes(&path[2..], Some(node), &Steps::default());
        for (_, form) in shapes
            .iter_mut()
            .filter_map(|shape| shape.terms.first_mut())
        {
            form.splice(..0, root.clone());
        }
        Some(shapes)
    }

    fn through_links(&self, pattern: PathPattern) -> PathPattern {
        let checkout = &self.hiera.checkout;
        match checkout.resolve(pattern.folder()) {
            Resolved::Folder(real) => pattern.moved_to(&checkout.name_of(&real)),
            _ => pattern,
        }
    }

    /// The targets that a location names when its variables have honest values.
    pub(crate) fn own_files(
        &self,
        level: &Level,
        location: &Location,
        scope: ScopeId,
    ) -> Vec<&Target> {
        let shapes = self.shapes(level, location, scope, None);
        let is_named = |target: &&Target| {
            (shapes.iter()).any(|shape| shape.direct(&target.name).next().is_some())
        };
        self.targets.iter().filter(is_named).collect()
    }

    /// The targets that some node can make a location open.
    pub(crate) fn openable<'t>(
        &self,
        level: &Level,
        location: &Location,
        scope: ScopeId,
        targets: impl Iterator<Item = &'t Target>,
    ) -> Vec<&'t Target> {
        let mut targets = targets.peekable();
        if targets.peek().is_none() {
            return Vec::new();
        }
        let nodes = [None, Some(&Claims::default())];
        let shapes = nodes.map(|node| self.shapes(level, location, scope, node));
        let opens = |target: &&Target| {
            let mut shapes = shapes.iter().flatten();
            shapes.any(|shape| shape.openings(self, &target.name).next().is_some())
        };
        targets.filter(opens).collect()
    }

    /// A string of data or an option, if it interpolates variables and nothing else.
    pub(in crate::access) fn segments(&self, text: &str, scope: ScopeId) -> Option<Vec<Segment>> {
        let template = Template::parse(text).ok()?;
        template.variables().next()?;
        let segment = |part: &Part| match part {
            Part::Literal(text) => Segment::Pieces(characters(text)),
            Part::Variable(variable) => {
                Segment::Term(self.program.term(scope, &plain_reference(variable)))
            }
        };
        Some(template.parts.iter().map(segment).collect())
    }

    /// One shape for each combination of the terms' forms.
    pub(in crate::access) fn text_shapes(
        &self,
        segments: &[Segment],
        node: Option<&Claims>,
        steps: &Steps,
    ) -> Vec<Shape> {
        if segments.len() > limits::PATH_PARTS {
            return Vec::new();
        }
        let mut drafts = vec![(Form::new(), Vec::new())];
        let mut holes = 0;
        for segment in segments {
            let term = match segment {
                Segment::Term(term) => *term,
                Segment::Pieces(text) => {
                    drafts
                        .iter_mut()
                        .for_each(|(pieces, _)| pieces.extend_from_slice(text));
                    continue;
                }
            };
            let mut forms = self.forms(term, node, steps);
            if drafts.len() * forms.len() > limits::PATH_SHAPES
                || steps.spend(drafts.len() * forms.len()).is_none()
            {
                forms = vec![self.any_text(term)];
            }
            let first_hole = holes;
            for form in &mut forms {
                holes = holes.max(number_holes(form, first_hole));
            }
            let needs_goal = node.is_none() || self.follows_facts(term);
            let extend = |(pieces, terms): &(Form, Vec<_>), form: &Form| {
                let has_hole = form.iter().any(|piece| !matches!(piece, Piece::Char(_)));
                let goal = (needs_goal || has_hole).then(|| (term, form.clone()));
                let terms = terms.iter().cloned().chain(goal).collect();
                ([&pieces[..], form].concat(), terms)
            };
            let each = |draft| forms.iter().map(move |form| extend(draft, form));
            drafts = drafts.iter().flat_map(each).collect();
        }
        let shape = |(pieces, terms)| Shape {
            pattern: PathPattern::exact(pieces),
            terms,
            is_glob: false,
            datadir: None,
            exit: OnceLock::new(),
        };
        drafts.into_iter().map(shape).collect()
    }
}

pub(super) fn characters(text: &str) -> Vec<Piece> {
    text.chars().map(Piece::Char).collect()
}

/// Numbers a form's holes from `next`, and gives the number after them.
fn number_holes(form: &mut Form, mut next: usize) -> usize {
    for piece in form {
        if let Piece::Free(number) | Piece::Given(number) = piece {
            *number = next;
            next += 1;
        }
    }
    next
}
