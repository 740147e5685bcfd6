//! The text that a term can stand for: literals, with holes where the node or its certificate decides.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;

use super::route::Piece;
use super::shape::{Segment, characters};
use crate::access::model::Model;
use crate::access::solve::Steps;
use crate::base::limits;
use crate::base::value::Value;
use crate::compile::trace::claims::Claims;
use crate::compile::trace::manifests::canonical;
use crate::compile::trace::operation::Operation;
use crate::compile::trace::term::{Term, TermId};

/// One way in which a term's text can look. Its holes are not numbered yet.
pub(super) type Form = Vec<Piece>;

impl Model<'_> {
    /// Those of some names that a term, or an element of it, can be.
    pub(crate) fn names_among<'n>(&self, term: TermId, names: &BTreeSet<&'n str>) -> Vec<&'n str> {
        // A lambda's parameter, as in `lookup('classes').each |$class|`.
        if let Term::Apply(Operation::Uncomputed, inputs) = self.term(term)
            && let [list] = inputs[..]
        {
            return self.names_among(list, names);
        }
        if let Term::Lookup(lookup) = self.term(term)
            && let Some(key) = self.program.terms.text(lookup.key)
        {
            let (mut listed, mut is_any) = (HashSet::new(), self.follows_facts(lookup.default));
            for answer in self
                .answers(key, lookup.scope, lookup.merge.is_some())
                .found
                .iter()
            {
                let (level, location) = answer.place(self.hiera);
                let mut terms = self.location_terms(level, location, lookup.scope);
                let is_picked = terms.any(|term| self.follows_facts(term));
                answer.value.visit_strings(&mut |name| {
                    is_any |= name.contains("%{");
                    listed.extend(is_picked.then(|| canonical(name)));
                });
            }
            return names
                .iter()
                .copied()
                .filter(|name| is_any || listed.contains(*name))
                .collect();
        }
        let shapes = self.text_shapes(&[Segment::Term(term)], None, &Steps::default());
        let fits = |name: &str| {
            shapes
                .iter()
                .any(|shape| !shape.pattern.spelling(name).is_empty())
        };
        names
            .iter()
            .copied()
            .filter(|name| fits(name) || fits(&format!("::{name}")))
            .collect()
    }

    pub(super) fn any_text(&self, term: TermId) -> Form {
        let hole = if self.follows_facts(term) {
            Piece::Free
        } else {
            Piece::Given
        };
        vec![hole(0)]
    }

    /// A term's forms for one node, or for any. When steps run out, it counts as any text.
    pub(super) fn forms(&self, term: TermId, node: Option<&Claims>, steps: &Steps) -> Vec<Form> {
        let is_unwieldy = |form: &Form| form.len() > limits::SAMPLE_BYTES;
        match self.exact_forms(term, node, steps) {
            Some(mut forms)
                if forms.len() <= limits::PATH_SHAPES && !forms.iter().any(is_unwieldy) =>
            {
                let mut seen = HashSet::new();
                forms.retain(|form| seen.insert(form.clone()));
                forms
            }
            _ => vec![self.any_text(term)],
        }
    }

    fn exact_forms(&self, term: TermId, node: Option<&Claims>, steps: &Steps) -> Option<Vec<Form>> {
        steps.spend(1)?;
        let values = match (node, self.term(term)) {
            (_, Term::Never) => Vec::new(),
            (Some(node), _) if !self.follows_facts(term) => vec![self.evaluator(node).value(term)?],
            (_, Term::Choice(_, arms)) => {
                let mut forms = IndexSet::new();
                for &arm in arms {
                    forms.extend(self.forms(arm, node, steps));
                    steps.spend(1)?;
                }
                return Some(forms.into_iter().collect());
            }
            (_, Term::Apply(Operation::Concat, parts)) => {
                return parts.iter().try_fold(vec![Form::new()], |starts, &part| {
                    let ends = self.forms(part, node, steps);
                    steps.spend(starts.len() * ends.len())?;
                    let each = |start| ends.iter().map(move |end| [start, &end[..]].concat());
                    Some(starts.iter().flat_map(|start| each(&start[..])).collect())
                });
            }
            _ => self.possible_values(term, steps)?,
        };
        let elements = values.iter().flat_map(|value| match value {
            Value::List(items) => &items[..],
            single => std::slice::from_ref(single),
        });
        let texts = elements.filter_map(Value::scalar_text);
        Some(texts.map(|text| characters(&text)).collect())
    }
}
