//! Findings on their way from the rules to a report.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Finding, Rule, Severity};

/// A finding with the rule that raised it.
pub(super) struct Raised {
    pub(super) rule: &'static Rule,
    pub(super) finding: Finding,
    /// Why it is ignored, if it is.
    pub(super) ignored: Option<String>,
    /// None without a base revision.
    pub(super) is_new: Option<bool>,
    /// The later findings with the same cause, for which this one speaks.
    pub(super) others: Vec<Finding>,
}

impl Raised {
    pub(super) fn new(rule: &'static Rule, finding: Finding) -> Self {
        Self {
            rule,
            finding,
            ignored: None,
            is_new: None,
            others: Vec::new(),
        }
    }

    pub(super) fn severity(&self) -> Severity {
        self.finding.severity.unwrap_or(self.rule.severity)
    }
}

/// Worst first, with one finding for each cause.
pub(super) fn in_order(mut all: Vec<Raised>) -> Vec<Raised> {
    all.sort_by_cached_key(|it| {
        let at = &it.finding.primary;
        (
            Reverse(it.severity()),
            it.rule.rank(),
            at.file.clone(),
            at.span,
        )
    });
    let (mut said, mut speakers) = (HashSet::new(), HashMap::new());
    let mut kept = Vec::<Raised>::with_capacity(all.len());
    for raised in all {
        let Raised { rule, finding, .. } = &raised;
        let (at, state) = (&finding.primary, (raised.ignored.clone(), raised.is_new));
        // Several levels can share a line: by an anchor, by `defaults`, or in version 3.
        let is_about_a_level = finding.level.is_some() && finding.exposes.is_empty();
        let words = || {
            (
                rule.id,
                at.file.clone(),
                at.span,
                finding.message.clone(),
                state.clone(),
            )
        };
        if is_about_a_level && !said.insert(words()) {
            continue;
        }
        let speaker = finding.cause.clone().map(|cause| {
            let group = (rule.id, raised.severity(), cause, state);
            *speakers.entry(group).or_insert(kept.len())
        });
        match speaker.and_then(|index| kept.get_mut(index)) {
            Some(speaker) => speaker.others.push(raised.finding),
            None => kept.push(raised),
        }
    }
    kept
}
