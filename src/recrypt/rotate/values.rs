//! Works out each file's new text, and checks it as the server would: every value that a moving
//! level reads must open with the new key.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use super::Run;
use super::levels::{Slot, Standing};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::keys::{Addressing, Error, ErrorKind, KeySource, PrivateKey};
use crate::pkcs7::Envelope;
use crate::recrypt::input::Input;
use crate::recrypt::plan::{Fate, Plan, is_sound};
use crate::recrypt::readers::{self, named};
use crate::token::{Ciphertext, Tag};

/// What the rotation does with a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A level that moves reads it.
    Moves,
    /// Only levels that keep their key read it.
    Stays,
    /// No level decrypts it. Its values move, as the old key is to be retired.
    Unread { is_data: bool },
    /// No level decrypts it, and its values stay: another hiera.yaml reads it, or the old key
    /// remains in use.
    Foreign,
}

/// `data` and `others` are the files that are data, and those that are not.
pub(super) fn plan(
    run: &Run<'_>,
    data: Vec<Input>,
    others: Vec<Input>,
    warnings: &mut Diagnostics,
) -> Result<Vec<Plan>, Diagnostics> {
    let console = run.job.console;
    let lacking = lacking_methods(run, &data);
    let data = data.into_iter().map(|input| (input, true));
    let inputs = Vec::from_iter(data.chain(others.into_iter().map(|input| (input, false))));
    console.start_progress(
        "Re-encrypting",
        inputs.iter().map(|it| it.0.secrets.len()).sum(),
    );
    let plan = |(input, is_data): (Input, bool)| {
        let path = input.source.path().to_owned();
        let role = role_of(run, &path, is_data);
        let readers = run.levels.reading(&path);
        let keys = run.job.keys.for_file(&path);
        let fate = |value: &Ciphertext| match keys.method_of(value) {
            method if lacking.contains(method) && role != Role::Stays => {
                Fate::Stuck(Error::unknown_method(method))
            }
            Tag::Pkcs7 => convert(run, value, role, &readers).unwrap_or_else(Fate::Stuck),
            _ => Fate::Skipped,
        };
        let mut plan = Plan::new(input, |batch| batch.iter().map(fate).collect(), console);
        plan.skipped.retain(|method| *method != Tag::Pkcs7);
        (plan, role)
    };
    let plans: Vec<_> = inputs.into_par_iter().map(plan).collect();
    console.end_progress();

    let mut errors = Diagnostics::default();
    for (plan, role) in &plans {
        check(run, plan, *role, &mut errors, warnings);
    }
    errors.into_result()?;
    Ok(plans.into_iter().map(|(plan, _)| plan).collect())
}

/// The methods that neither this program nor a plugin has, unless the user said to skip them.
fn lacking_methods(run: &Run<'_>, data: &[Input]) -> BTreeSet<Tag> {
    let methods = data
        .iter()
        .flat_map(|it| &it.secrets)
        .map(|it| &it.token.method);
    let others =
        methods.filter(|it| matches!(it, Tag::Other(_)) && !run.job.skip_methods.contains(it));
    let mut methods = BTreeSet::from_iter(others.cloned());
    methods.retain(|method| {
        let usable = run.job.keys.for_value().check_can_seal(method);
        usable.is_err_and(|error| error.kind == ErrorKind::UnknownMethod)
    });
    methods
}

fn role_of(run: &Run<'_>, file: &Path, is_data: bool) -> Role {
    let readers = run.levels.reading(file);
    if readers.iter().any(|it| it.standing == Standing::Moves) {
        return Role::Moves;
    } else if !readers.is_empty() {
        return Role::Stays;
    }
    // Such as a test's or another host's hiera.yaml, whose key paths don't change.
    let holder = run.job.keys.projects().holding(file);
    let holder = holder.filter(|it| !std::ptr::eq(&**it, run.project));
    let has_own_reader = holder.is_some_and(|it| !readers::of_file(&it, file).is_empty());
    if has_own_reader || run.levels.splits_a_key() {
        Role::Foreign
    } else {
        Role::Unread { is_data }
    }
}

fn convert(
    run: &Run<'_>,
    value: &Ciphertext,
    role: Role,
    readers: &[&Slot<'_>],
) -> Result<Fate, Error> {
    let problem = |kind, message: &str| Error::new(kind, Diagnostic::new(message));
    let (retired, new) = (run.retired.iter(), run.new);
    // For a file that stays, these are the keys that must not open the value.
    let keys: Vec<&PrivateKey> = match role {
        Role::Moves => retired.chain([&new.private]).chain(&run.spare).collect(),
        Role::Unread { .. } => retired.chain([&new.private]).collect(),
        Role::Foreign => retired.collect(),
        Role::Stays => {
            let is_own = |key: &&PrivateKey| {
                let mut readers = readers.iter();
                readers
                    .any(|it| it.under == Some(key.fingerprint()) || it.standing != Standing::Keeps)
            };
            retired.filter(|key| !is_own(key)).collect()
        }
    };
    let mut attempts = keys.into_iter().map(|key| (key, key.open(value)));
    let found =
        attempts.find(|(_, it)| !it.as_ref().is_err_and(|it| it.kind == ErrorKind::WrongKey));
    let (key, plaintext) = match (role, found) {
        (Role::Stays | Role::Foreign, Some((_, Ok(_)))) => {
            return Err(problem(ErrorKind::NoKey, "it stays under the old key"));
        }
        (Role::Stays | Role::Foreign, _) => return Ok(Fate::Skipped),
        (_, None) => {
            let message = "the old key does not open it, and no level's key accounts for it";
            return Err(problem(ErrorKind::WrongKey, message));
        }
        (_, Some((key, opened))) => (key, opened?),
    };
    if key.fingerprint() == new.public.fingerprint() && is_sound(value, &new.public) {
        return Ok(Fate::Current);
    }
    let sealed = new.public.seal(&plaintext)?;
    if new.private.open(&sealed)? != plaintext {
        return Err(problem(
            ErrorKind::Failed,
            "the new key did not read it back",
        ));
    }
    Ok(Fate::Resealed(sealed))
}

/// Reports the values that would not open afterwards, and the files that other readers may miss.
fn check(
    run: &Run<'_>,
    plan: &Plan,
    role: Role,
    errors: &mut Diagnostics,
    warnings: &mut Diagnostics,
) {
    let file = || Location::file(&plan.path);
    let readers = run.levels.reading(&plan.path);
    let staying = Vec::from_iter(readers.iter().filter(|it| it.standing == Standing::Keeps));
    let live = || plan.stuck.iter().filter(|stuck| !stuck.is_comment);
    match role {
        Role::Stays => {
            for stuck in live() {
                let level = named(readers.iter().map(|it| it.name()));
                let error =
                    format!("it is under the key being rotated, but {level} has another key");
                let help = "set the value again with `eyaml set`, which uses its level's key";
                errors.add_at(stuck.location.clone(), Diagnostic::new(error).help(help));
            }
            return;
        }
        Role::Foreign => {
            if live().next().is_some() {
                let warning = "no level that moves reads this file, so it stays under the old key";
                let help = "once whatever reads it has the new key, move it with `eyaml recrypt FILE \
                            --pkcs7-private-key OLD_KEY --pkcs7-public-key NEW_CERTIFICATE`";
                warnings.add_at(file(), Diagnostic::new(warning).help(help));
            }
            return;
        }
        Role::Moves if plan.resealed > 0 => {
            let sharing = staying
                .iter()
                .filter(|it| it.under.is_some_and(|key| run.is_retired(key)));
            let sharing = Vec::from_iter(sharing.map(|it| it.name()));
            if !sharing.is_empty() {
                let error = format!("it would move, but {} may read it too", named(sharing));
                errors.add_at(
                    file(),
                    Diagnostic::new(error).help("move that level too, with --level"),
                );
            }
        }
        Role::Unread { .. } if plan.resealed > 0 && run.levels.moving().next().is_some() => {
            let warning =
                "no level decrypts this file, but it held values under the old key, which move too";
            let help = "whatever else reads such a file needs the new key; --exclude leaves it out";
            warnings.add_at(file(), Diagnostic::new(warning).help(help));
        }
        Role::Moves | Role::Unread { .. } => {}
    }
    for stuck in &plan.stuck {
        let is_foreign = stuck.error.kind == ErrorKind::WrongKey;
        let is_accounted_for = match role {
            Role::Moves => !staying.is_empty() && plan.resealed + plan.current == 0,
            _ => {
                is_under_a_kept_key(run, &stuck.ciphertext)
                    || is_mapped_elsewhere(run, &plan.path, &stuck.ciphertext)
            }
        };
        // In a manifest or a note, a token that is not ours may be a mere example.
        let is_text = role == Role::Unread { is_data: false };
        if is_foreign && is_accounted_for || is_text && stuck.error.kind != ErrorKind::Failed {
            continue;
        }
        stuck.report(errors, warnings);
        if is_foreign && !stuck.is_comment {
            errors.advise(
                "if the new key is meant to open it, give its key too, with another \
                 --pkcs7-private-key, or set the value again",
            );
            if role != Role::Moves {
                errors.advise("--exclude leaves out a file that no level reads, such as a test's");
            }
        }
    }
}

fn is_under_a_kept_key(run: &Run<'_>, value: &Ciphertext) -> bool {
    let Ok(envelope) = Envelope::parse(&value.bytes) else {
        return false;
    };
    run.levels.keeping().any(|slot| {
        let private = slot
            .under
            .and_then(|key| run.job.keys.for_value().without_asking().private_key(key));
        match (private, &slot.committed) {
            (Some(private), _) => private.open(value).is_ok(),
            (None, Some(public)) => public.addressing(&envelope) == Addressing::ThisKey,
            (None, None) => false,
        }
    })
}

/// Whether `keys:` gives the file a key that this rotation leaves alone, and the value may be under it.
fn is_mapped_elsewhere(run: &Run<'_>, file: &Path, value: &Ciphertext) -> bool {
    let source = run
        .project
        .mapped_key(file)
        .map(|it| KeySource::File(it.path));
    let Some(Ok(key)) = source.map(|it| run.job.keys.load_public(&it)) else {
        return false;
    };
    let may_fit = |envelope: Envelope| key.addressing(&envelope) != Addressing::AnotherKey;
    !run.is_retired(key.fingerprint()) && Envelope::parse(&value.bytes).is_ok_and(may_fit)
}
