//! The state of one compilation, and the records that it keeps.
//!
//! Evaluating `notice($x)` spends a step, reads the current [`Frame`]'s scope, and adds a log
//! call to the catalog, which is sure if no guard is in force.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};

use super::branch::{Exit, Flow};
use super::classes::Class;
use super::collect::Pending;
use super::guards::Guards;
use super::lookup::Lookups;
use super::resources::Resources;
use super::scopes::{ScopeId, Scopes};
use crate::base::source::Span;
use crate::compile::catalog::{Catalog, Cause, Extent, Failure, Gap};
use crate::compile::code::Code;
use crate::compile::limits;
use crate::compile::node::{Node, Options};
use crate::compile::origin::{Certainty, Facts, Say};
use crate::compile::place::{Chain, Place};
use crate::compile::value::Value;
use crate::hiera::{File, SecretRef};

/// Where the code being evaluated stands.
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) scope: ScopeId,
    /// The definition or file that the code is in.
    pub(super) file: Place,
    /// The code is the text of an `inline_epp`, whose spans are not the file's.
    pub(super) is_inline: bool,
    pub(super) caller: Option<Chain>,
    /// The facts that decided that the code gets here.
    pub(super) facts: Facts,
    /// `$0`, `$1` and so on, as an array or an unknown.
    pub(super) captures: Option<Value>,
}

impl Frame {
    pub(super) fn new(scope: ScopeId, file: Place, caller: Option<Chain>) -> Self {
        Self {
            scope,
            file,
            is_inline: false,
            caller,
            facts: Facts::default(),
            captures: None,
        }
    }
}

pub(super) struct Compiler<'c> {
    pub(super) code: &'c Code<'c>,
    pub(super) node: &'c Node,
    pub(super) options: &'c Options,
    pub(super) frame: Frame,
    pub(super) guards: Guards,
    pub(super) scopes: Scopes,
    pub(super) classes: HashMap<String, Class>,
    /// The titles of classes that are declared and wait their turn, as `B` does while `include a, b`
    /// evaluates `a`.
    pub(super) awaited: Vec<String>,
    pub(super) resources: Resources,
    pub(super) pending: Pending,
    pub(super) lookups: Lookups,
    /// Each `return`, `next` or `break` that may have happened, and is not yet caught.
    pub(super) exits: Vec<Exit>,
    /// What the innermost template has rendered so far.
    pub(super) output: Vec<Value>,
    /// The type aliases being worked out.
    pub(super) aliases: Vec<String>,
    pub(super) catalog: Catalog,
    gaps: IndexSet<Gap>,
    /// The secrets that were handled under each guard.
    guarded: IndexMap<Place, HashSet<SecretRef>>,
    failed: HashSet<(Place, Cause, Certainty)>,
    steps: usize,
    started: Instant,
    depth: usize,
    /// The address at which the compilation's stack starts, and how much of it may be used.
    stack: (usize, usize),
    has_room: bool,
}

impl<'c> Compiler<'c> {
    pub(super) fn new(
        code: &'c Code<'c>,
        node: &'c Node,
        options: &'c Options,
        stack: usize,
    ) -> Self {
        // A classifier's classes need a place, even where there is no main manifest.
        let start = code
            .main()
            .first()
            .map(|it| it.place.clone())
            .unwrap_or_else(|| Place {
                file: code.hiera.configs.first().map_or_else(
                    || Arc::new(File::unopened("manifests")),
                    |it| it.file.clone(),
                ),
                span: Span::default(),
                is_own: true,
            });
        Self {
            code,
            node,
            options,
            frame: Frame::new(Scopes::TOP, start, None),
            guards: Guards::default(),
            scopes: Scopes::new(node),
            classes: HashMap::new(),
            awaited: Vec::new(),
            resources: Resources::default(),
            pending: Pending::default(),
            lookups: Lookups::default(),
            exits: Vec::new(),
            output: Vec::new(),
            aliases: Vec::new(),
            catalog: Catalog::default(),
            gaps: IndexSet::new(),
            guarded: IndexMap::new(),
            failed: HashSet::new(),
            steps: 0,
            started: Instant::now(),
            depth: 0,
            stack: (stack_address(), stack),
            has_room: true,
        }
    }

    pub(super) fn into_catalog(self) -> Catalog {
        let mut catalog = Catalog {
            resources: self.resources.into_list(),
            gaps: self.gaps.into_iter().collect(),
            ..self.catalog
        };
        if self.guarded.is_empty() {
            return catalog;
        }
        // A guard can't change whether the node gets a secret that it surely gets, or never does.
        let in_doubt = catalog.secrets_in_doubt();
        for (place, secrets) in self.guarded {
            catalog.gaps.push(Gap {
                place,
                reason: "whether this code runs depends on something unknown".into(),
                extent: match secrets.is_disjoint(&in_doubt) {
                    true => Extent::Value,
                    false => Extent::Catalog,
                },
            });
        }
        catalog
    }

    /// False if the compilation stopped because its stack was too small.
    pub(super) fn has_room(&self) -> bool {
        self.has_room
    }

    pub(super) fn spend(&mut self, steps: usize) -> Flow<()> {
        const STEPS_BETWEEN_READING_THE_CLOCK: usize = 64;
        let round = self.steps / STEPS_BETWEEN_READING_THE_CLOCK;
        self.steps = self.steps.saturating_add(steps);
        if self.steps / STEPS_BETWEEN_READING_THE_CLOCK > round
            && self.started.elapsed() > limits::TIME
        {
            self.steps = usize::MAX;
        }
        if self.steps > limits::STEPS {
            return Err(Exit::Exhausted);
        }
        Ok(())
    }

    /// Pays for the time and memory that building or walking a value takes.
    pub(super) fn spend_on(&mut self, value: &Value) -> Flow<()> {
        self.spend(value.summary().weight / 64)
    }

    /// Every recursion of the evaluator passes through here.
    pub(super) fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.has_room &= stack_address().abs_diff(self.stack.0) < self.stack.1;
        if !self.has_room || self.depth >= limits::DEPTH {
            return Err(Exit::Exhausted);
        }
        self.spend(1)?;
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    /// Runs code that stands somewhere else. The facts that led here lead there too.
    pub(super) fn within<T>(
        &mut self,
        mut frame: Frame,
        run: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        frame.facts.add(&self.frame.facts, Say::Chose);
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = self.deeper(run);
        if !matches!(result, Err(Exit::Exhausted)) {
            self.frame = outer;
        }
        result
    }

    /// Runs code that some facts have decided to run.
    pub(super) fn chosen_by<T>(&mut self, facts: &Facts, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.facts.clone();
        self.frame.facts.add(facts, Say::Chose);
        let result = run(self);
        self.frame.facts = outer;
        result
    }

    /// Adds to a template's output. Its secrets are only possible if a `next` may have skipped it.
    pub(super) fn render(&mut self, value: Value) {
        self.output.push(match self.exits.is_empty() {
            true => value,
            false => value.doubted(),
        });
    }

    pub(super) fn place(&self, span: Span) -> Place {
        match self.frame.is_inline {
            true => self.frame.file.clone(),
            false => self.frame.file.at(span),
        }
    }

    pub(super) fn chain(&self, span: Span) -> Chain {
        Chain::new(self.place(span), self.frame.caller.clone())
    }

    pub(super) fn gap(&mut self, place: Place, extent: Extent, reason: String) {
        self.gaps.insert(Gap {
            place,
            reason,
            extent,
        });
    }

    /// Makes a gap of each guard in force, if the value holds a secret.
    pub(super) fn note_guarded(&mut self, value: &Value) {
        if self.guards.is_sure() || !value.summary().has_secrets {
            return;
        }
        let secrets = value.secrets();
        for place in self.guards.places() {
            let guarded = self.guarded.entry(place.clone()).or_default();
            guarded.extend(secrets.iter().map(|it| it.secret.clone()));
        }
    }

    /// Records that Puppet fails if it gets here, and gives the value to go on with.
    pub(super) fn fail(
        &mut self,
        cause: Cause,
        reason: String,
        span: Span,
        facts: &Facts,
    ) -> Value {
        self.add_failure(cause, reason, self.guards.certainty(), span, facts);
        Value::default()
    }

    /// Records a failure that is due to a value, which may be a fact that was not sent.
    pub(super) fn refuse(
        &mut self,
        value: &Value,
        cause: Cause,
        reason: String,
        span: Span,
    ) -> Value {
        let facts = value.facts();
        let cause = if value.is_undef() && facts.supply_text() {
            Cause::AbsentFact
        } else {
            cause
        };
        self.fail(cause, reason, span, &facts)
            .with_facts(&facts, Say::Part)
    }

    /// Records a check that could not be computed, if the node has a say in it.
    pub(super) fn may_fail(
        &mut self,
        cause: Cause,
        reason: impl FnOnce() -> String,
        span: Span,
        facts: &Facts,
    ) {
        if !facts.is_empty() {
            self.add_failure(cause, reason(), Certainty::Possible, span, facts);
        }
    }

    fn add_failure(
        &mut self,
        cause: Cause,
        reason: String,
        certainty: Certainty,
        span: Span,
        facts: &Facts,
    ) {
        let place = self.place(span);
        if self
            .failed
            .insert((place.clone(), cause.clone(), certainty))
        {
            let mut all = self.frame.facts.clone();
            all.add(facts, Say::Whole);
            self.catalog.failures.push(Failure {
                cause,
                reason,
                certainty,
                facts: all,
                place,
            });
        }
    }
}

fn stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}
