//! Each place where a node's facts have a say, with what was proved and what is left open.
//!
//! The level `roles/%{facts.role}.eyaml` is one weakness. If the bound has five secrets in its
//! range and the search proves four, it has four exposures and one secret that is undecided.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::advice::uses;
use super::bound::{InRange, Influence, Steered, Way, cause, variables_of};
use super::data::Interpolation;
use super::outline::TermId;
use super::search::{Found, Obstacle, Repository, Results};
use super::{Exposure, Undecided, cross_check};
use crate::base::console::count;
use crate::base::source::Span;
use crate::hiera::{File, Resolved, SETTINGS_FILE, SecretRef};

#[derive(Debug)]
pub(crate) struct Weakness {
    pub(crate) kind: Kind,
    pub(crate) file: Arc<File>,
    pub(crate) span: Span,
    pub(crate) influence: Influence,
    /// Who has the say, in words.
    pub(crate) cause: String,
    pub(crate) exposures: Vec<Exposure>,
    /// The secrets in its range that were proved nowhere.
    pub(crate) unproved: Vec<SecretRef>,
    /// It may reach more secrets, each of which is proved elsewhere.
    pub(crate) is_sample: bool,
    obstacle: Option<Obstacle>,
    /// The code that could not be followed, if that is what has the say.
    unfollowed: Option<(Arc<File>, Span)>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    /// Facts steer a location.
    Level(SteeredLevel),
    /// Facts decide whether secrets are asked for.
    Request,
    /// Hiera expands a fact's text in these values.
    Interpolation {
        values: Vec<Interpolation>,
        /// Some secret has no `convert_to: Sensitive` to shield it from the nodes that hold it.
        can_fetch_any: bool,
    },
    /// A template's text is computed.
    Template { is_from_a_fact: bool },
    /// A fact is part of the path of a file that the server reads.
    FileRead,
    /// Code that may ask for any secret was not read.
    Unread,
}

#[derive(Debug)]
pub(crate) struct SteeredLevel {
    pub(crate) level: usize,
    /// The location's position in the level.
    pub(crate) location: usize,
    /// `..` has an existing folder to start from.
    pub(crate) can_climb: bool,
    /// The node can put any text in the path, and not just pick among literals.
    pub(crate) is_free_text: bool,
    /// Its place among the bound's entries.
    pub(super) index: usize,
}

pub(super) fn all(repo: &Repository, results: Results) -> Vec<Weakness> {
    let (outline, hiera, bound) = (repo.scopes.outline, repo.data.hiera, repo.bound);
    let place = |id: TermId| outline.place(id).map(|it| (it.file, it.span));
    let mut all = Vec::new();
    let mut add = |kind,
                   at: Option<(Arc<File>, Span)>,
                   influence: &Influence,
                   in_range: &InRange,
                   found: Found| {
        let at = at.or_else(|| Some((hiera.configs.first()?.file.clone(), Span::default())));
        let unknown = influence.unknown.as_ref().and_then(|(_, at)| place((*at)?));
        // A message need not name the line that it is shown at.
        let mut told = influence.clone();
        if let Some((_, place)) = &mut told.unknown
            && unknown.as_ref().map(line_of) == at.as_ref().map(line_of)
        {
            *place = None;
        }
        all.extend(at.map(|(file, span)| Weakness {
            kind,
            file,
            span,
            cause: cause(outline, hiera, &told),
            influence: influence.clone(),
            exposures: found.exposures,
            unproved: in_range.values().flatten().cloned().collect(),
            is_sample: found.is_sample,
            obstacle: found.obstacle,
            unfollowed: unknown,
        }));
    };
    for (index, (it, found)) in bound.steered.iter().zip(results.steered).enumerate() {
        let kind = Kind::Level(SteeredLevel {
            level: it.level,
            location: it.location,
            can_climb: it.opened.can_climb,
            is_free_text: it.opened.is_free_text,
            index,
        });
        let at = it.extra_level.and_then(place).or_else(|| written(repo, it));
        add(kind, at, &it.influence, &in_range_of(it), found);
    }
    for (it, found) in bound.requests.iter().zip(results.requests) {
        add(
            Kind::Request,
            place(it.at),
            &it.influence,
            &it.in_range,
            found,
        );
    }
    for (it, found) in bound.injections.iter().zip(results.injections) {
        let mut values = Vec::from_iter(it.values.iter().map(|(value, ..)| value.clone()));
        values.dedup_by(|a, b| (&a.file, &a.key) == (&b.file, &b.key));
        let replayed = found.exposures.first().map(|it| &*it.key);
        values.sort_by_key(|it| {
            (
                Some(&*it.key) != replayed,
                it.file.name().matches('/').count(),
            )
        });
        let at = values.first().map(|it| (it.file.clone(), it.span()));
        let can_fetch_any = it.can_fetch_any;
        add(
            Kind::Interpolation {
                values,
                can_fetch_any,
            },
            at,
            &it.influence,
            &it.in_range,
            found,
        );
    }
    for (it, found) in bound.templates.iter().zip(results.templates) {
        let kind = Kind::Template {
            is_from_a_fact: it.is_from_a_fact,
        };
        add(kind, place(it.source), &it.influence, &it.in_range, found);
    }
    let files = repo.data.files.iter().enumerate();
    let every = || InRange::from_iter(files.clone().map(|(id, it)| (id, it.secrets.clone())));
    for (path, influence) in &bound.key_reads {
        add(
            Kind::FileRead,
            place(*path),
            influence,
            &every(),
            Found::default(),
        );
    }
    for (at, what, remedy) in unread(repo) {
        let influence = Influence {
            unknown: Some((what.into(), None)),
            remedy,
            ..Influence::default()
        };
        add(Kind::Unread, at, &influence, &every(), Found::default());
    }
    let proved = HashSet::<_>::from_iter(
        all.iter()
            .flat_map(|it| &it.exposures)
            .map(|it| it.secret.clone()),
    );
    all.iter_mut()
        .for_each(|it| it.unproved.retain(|secret| !proved.contains(secret)));
    if proved.is_empty() && all.iter().all(|it| it.unproved.is_empty()) && !bound.askers.is_empty()
    {
        all.extend(cross_checked(repo));
    }
    all
}

/// Where code was not followed, why, and what to do about it.
type Unread<'r> = (Option<(Arc<File>, Span)>, &'r str, Option<&'static str>);

fn unread<'r>(repo: &Repository<'r>) -> Vec<Unread<'r>> {
    let (outline, hiera) = (repo.scopes.outline, repo.data.hiera);
    let own = outline.unreadable.iter().filter(|it| it.place.is_own);
    let mut all = Vec::from_iter(own.map(|it| {
        (
            Some((it.place.file.clone(), it.place.span)),
            it.reason.as_str(),
            None,
        )
    }));
    for place in outline
        .steering_ruby
        .iter()
        .filter_map(|&it| outline.place(it))
    {
        let what = "this Ruby may set a Puppet variable, or end the loop that calls it";
        let remedy = "have it return a value, and assign or test that in Puppet";
        all.push((Some((place.file, place.span)), what, Some(remedy)));
    }
    let remedy = Some("put the manifests themselves in a folder of the repository");
    if let Some(conf) = hiera.conf_with_manifest_elsewhere() {
        let at = Some((conf.clone(), Span::default()));
        all.push((at, "the main manifest is outside the checkout", remedy));
    }
    let main = format!("{}/", hiera.manifest().trim_start_matches("./"));
    let mut links = repo.data.project.contents().links.iter();
    if links.any(|(name, to)| name.starts_with(&main) && matches!(to, Resolved::Folder(_))) {
        all.push((
            None,
            "the main manifest has a link to a folder, which Puppet may not follow",
            remedy,
        ));
    }
    if hiera.has_rival_modules() {
        let what = "a folder of `modules` has the name of another module";
        all.push((None, what, Some("set `modulepath` in environment.conf")));
    }
    if repo.bound.is_incomplete {
        all.push((None, "there is more code than the audit follows", None));
    }
    all
}

pub(super) fn line_of((file, span): &(Arc<File>, Span)) -> (Arc<File>, Span) {
    (file.clone(), file.source().line_span(span.start))
}

/// What the evaluator has against a verdict of safe.
fn cross_checked(repo: &Repository) -> Vec<Weakness> {
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for (secret, place) in cross_check::doubts(repo) {
        by_place
            .entry((place.file, place.span))
            .or_default()
            .push(secret);
    }
    let influence = Influence {
        fact: Some("".into()),
        ..Influence::default()
    };
    let weakness = |((file, span), unproved)| Weakness {
        kind: Kind::Request,
        file,
        span,
        cause: cause(repo.scopes.outline, repo.data.hiera, &influence),
        influence: influence.clone(),
        exposures: Vec::new(),
        unproved,
        is_sample: false,
        obstacle: None,
        unfollowed: None,
    };
    by_place.into_iter().map(weakness).collect()
}

/// An environment's name has no `/` or `..`, so only the files that it names outright are in range.
fn in_range_of(steered: &Steered) -> InRange {
    let mut in_range = steered.in_range.clone();
    in_range
        .retain(|&file, _| steered.influence.is_open() || steered.opened.way(file) == Way::Named);
    in_range
}

/// Where a location has its least trusted variable.
fn written(repo: &Repository, steered: &Steered) -> Option<(Arc<File>, Span)> {
    let level = repo.data.hiera.levels.get(steered.level)?;
    let location = level.locations.get(steered.location)?;
    let traced = &repo.levels.get(level.index)?.variables;
    let trust = |name: &str| traced.iter().find(|it| it.name == name).map(|it| it.trust);
    let least =
        variables_of(level, location).min_by_key(|(_, it)| std::cmp::Reverse(trust(&it.written)));
    let span = least.and_then(|(within, it)| uses(level, within, it).into_iter().next());
    Some((level.config.file.clone(), span.unwrap_or(location.span)))
}

impl Weakness {
    pub(crate) fn level(&self) -> Option<&SteeredLevel> {
        match &self.kind {
            Kind::Level(steered) => Some(steered),
            _ => None,
        }
    }

    /// What it leaves open, if anything. `level` is the name of its level, if it has one.
    pub(crate) fn undecided(&self, level: &str) -> Option<Undecided> {
        if self.unproved.is_empty() {
            return None;
        }
        let distinct = BTreeSet::from_iter(&self.unproved).len();
        let (cause, secrets) = (&self.cause, count(distinct, "secret"));
        let by_certificate =
            "decide by `$trusted`, or move the secrets to a level keyed on the certificate";
        let (claim, mut help) = match &self.kind {
            Kind::Level(_) if !self.influence.is_open() => (
                format!(
                    "a node can ask for any environment, and so for {secrets} of level \"{level}\""
                ),
                format!(
                    "use `%{{trusted.extensions.pp_environment}}`; or, if a classifier sets every \
                     node's environment, declare the variable `environment` in {SETTINGS_FILE}"
                ),
            ),
            Kind::Level(_) => (
                format!("{cause} has a say in level \"{level}\", which may give away {secrets}"),
                format!(
                    "compute the level's variables from `$trusted` in the main manifest; or, if a \
                     classifier sets one, declare it under `variables` in {SETTINGS_FILE}"
                ),
            ),
            Kind::Request => (
                format!("{cause} may decide whether a node asks for {secrets}"),
                by_certificate.into(),
            ),
            Kind::Interpolation { .. } => (
                format!("Hiera expands {cause} again here, which may fetch {secrets}"),
                "interpolate only `trusted` data here, or add the text in a manifest".into(),
            ),
            Kind::Template { .. } => (
                format!("this template's text comes from {cause}, and may fetch {secrets}"),
                "write the template out, and pass it the values as parameters".into(),
            ),
            Kind::FileRead => (
                format!(
                    "{cause} has a say in what is read here, which may be the private key to {secrets}"
                ),
                "build the path from `$trusted`, and decide by `$trusted` who gets the file".into(),
            ),
            Kind::Unread => (
                format!("code that may ask for {secrets} was not read: {cause}"),
                "check it with `puppet parser validate`".into(),
            ),
        };
        if let (Some(remedy), None) = (self.influence.remedy, &self.influence.fact) {
            help = remedy.into();
        }
        let (mut file, mut span) = self
            .unfollowed
            .clone()
            .filter(|_| self.level().is_some())
            .unwrap_or((self.file.clone(), self.span));
        let why = match &self.obstacle {
            Some(Obstacle::Check(place)) => {
                if self.level().is_some() {
                    (file, span) = (place.file.clone(), place.span);
                }
                format!("; a check at {place} could not be computed")
            }
            Some(Obstacle::Failure(place)) => {
                format!("; the facts that were tried fail at {place}")
            }
            Some(Obstacle::NoGain) => {
                let them = if distinct == 1 { "it" } else { "them" };
                format!("; an ordinary Linux node has {them} anyway, but another may not")
            }
            Some(Obstacle::Keys) => {
                help = "commit each level's public key, so that they can be compared".into();
                "; its key paths differ from theirs, but the keys may not".into()
            }
            None => String::new(),
        };
        Some(Undecided {
            level: self.level().map(|it| it.level),
            file,
            span,
            reason: claim + &why,
            help: help + "; if it is safe, ignore this finding with the reason",
            secrets: self.unproved.clone(),
        })
    }
}
