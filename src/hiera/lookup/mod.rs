//! Looks keys up as Puppet does.
//!
//! The caller supplies decryption, or none: the audit replays its proofs here with no key.

pub(crate) mod convert;
mod deep;
mod error;
mod explain;
mod interpolate;
mod locate;
mod merge;
mod options;
mod places;
mod read;
mod search;
pub(crate) mod stand_in;
mod trail;

use indexmap::IndexSet;

pub(crate) use error::Cause;
pub(crate) use error::LookupError;
use error::Warning;
use explain::Explanation;
pub(crate) use merge::Merge;
pub(super) use options::OptionCache;
pub(crate) use options::{KeyOptions, LOOKUP_OPTIONS, OptionTable};
pub(super) use places::PlaceCache;

pub(crate) use trail::{Guess, Memory, Trail};

use super::scope::Variables;
use super::{File, Hiera, Scope, SecretRef, Variable};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::base::value::{Map, Value};
use crate::token::Ciphertext;

/// One node's lookups. It resolves each level once, and shares parsed files with all others.
pub(crate) struct Session<'s> {
    hiera: &'s Hiera,
    scope: &'s dyn Variables,
    tolerance: Tolerance,
    decrypt: Option<&'s Decrypt<'s>>,
    has_decrypted: bool,
    memory: Memory,
    /// Kept only for a compilation.
    trail: Option<Trail>,
    /// The keys and variables being worked out, outermost first.
    active: Vec<String>,
    budget: Budget,
    warnings: IndexSet<Warning>,
    /// Those that a strict session has read.
    variables: IndexSet<Variable>,
    explanation: Option<Explanation>,
}

/// What to do about a config or data file that Puppet would refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tolerance {
    AsPuppet,
    /// Read what can be read, so that a broken file hides nothing from the audit.
    AsMeant,
}

/// Opens a secret. `Ok(None)` says that there is no key for it; an error ends the lookup.
type Decrypt<'d> = dyn Fn(&Request) -> Result<Option<Plaintext>, Diagnostic> + 'd;

pub(crate) struct Request<'r> {
    pub(crate) file: &'r File,
    /// The level's options, interpolated.
    pub(crate) options: &'r Map,
    pub(crate) ciphertext: &'r Ciphertext,
}

#[derive(Clone, Debug)]
pub(crate) struct Found {
    /// A secret that was not opened reads `<encrypted FILE:LINE>`.
    pub(crate) value: Value,
    /// The unopened secrets in the value, which Puppet would deliver as plaintext.
    pub(crate) secrets: Vec<Delivered>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Delivered {
    pub(crate) secret: SecretRef,
    /// The index of the level that decrypts it.
    pub(crate) level: usize,
}

/// What one lookup has used so far.
#[derive(Default)]
struct Budget {
    values: usize,
    bytes: usize,
    depth: usize,
}

impl<'s> Session<'s> {
    /// A session with no key, which reads past a file that Puppet would refuse.
    pub(crate) fn new(hiera: &'s Hiera, scope: &'s Scope) -> Self {
        Self::over(hiera, scope)
    }

    fn over(hiera: &'s Hiera, scope: &'s dyn Variables) -> Self {
        Self {
            hiera,
            scope,
            tolerance: Tolerance::AsMeant,
            decrypt: None,
            has_decrypted: false,
            memory: Memory::default(),
            trail: None,
            active: Vec::new(),
            budget: Budget::default(),
            warnings: IndexSet::new(),
            variables: IndexSet::new(),
            explanation: None,
        }
    }

    /// A session that fails wherever Puppet fails.
    pub(crate) fn strict(hiera: &'s Hiera, scope: &'s Scope, decrypt: &'s Decrypt<'s>) -> Self {
        Self {
            tolerance: Tolerance::AsPuppet,
            decrypt: Some(decrypt),
            ..Self::new(hiera, scope)
        }
    }

    /// A session for a compilation, whose variables may be partly unknown. It goes on from the
    /// memory of an earlier one, and takes the `assumed` files to be the node's.
    pub(crate) fn resume(
        hiera: &'s Hiera,
        scope: &'s dyn Variables,
        memory: Memory,
        assumed: &[Guess],
    ) -> Self {
        Self {
            memory,
            trail: Some(Trail::assuming(assumed)),
            ..Self::over(hiera, scope)
        }
    }

    pub(crate) fn suspend(self) -> (Memory, Trail) {
        (self.memory, self.trail.unwrap_or_default())
    }

    /// Keeps an explanation of the lookups from now on.
    pub(crate) fn explain(&mut self) {
        self.explanation = Some(Explanation::default());
    }

    /// Its lines, indented.
    pub(crate) fn explanation(&self) -> impl Iterator<Item = &String> {
        self.explanation.iter().flat_map(|it| &it.lines)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.warnings.iter().map(Diagnostic::from)
    }

    pub(crate) fn variables_read(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter()
    }

    /// Looks up a key, which may be dotted. With no `merge`, `lookup_options` decides.
    pub(crate) fn lookup(
        &mut self,
        key: &str,
        merge: Option<&Merge>,
    ) -> Result<Option<Found>, LookupError> {
        let value = self.lookup_with_stand_ins(key, merge)?;
        Ok(value.map(|value| self.memory.stand_ins.reveal(value)))
    }

    pub(crate) fn lookup_with_stand_ins(
        &mut self,
        key: &str,
        merge: Option<&Merge>,
    ) -> Result<Option<Value>, LookupError> {
        self.budget = Budget::default();
        self.find(key, merge)
    }

    /// Works out a key or variable, which must not need itself.
    fn inside<T>(
        &mut self,
        name: &str,
        run: impl FnOnce(&mut Self) -> Result<T, LookupError>,
    ) -> Result<T, LookupError> {
        if self.active.iter().any(|active| active == name) {
            return Err(Cause::Recursion.into());
        }
        if self.active.len() >= limits::LOOKUP_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        self.active.push(name.into());
        let result = run(self);
        self.active.pop();
        result
    }

    /// Builds a list or map. Depth adds up across aliases, so no answer can exceed the limit.
    fn nested<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<T, LookupError>,
    ) -> Result<T, LookupError> {
        self.budget.spend(1, 0)?;
        if self.budget.depth >= limits::DEPTH {
            return Err(Cause::TooDeep.into());
        }
        self.budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        result
    }
}

impl Budget {
    fn spend(&mut self, values: usize, bytes: usize) -> Result<(), Cause> {
        self.values += values;
        self.bytes += bytes;
        if self.values > limits::LOOKUP_VALUES || self.bytes > limits::LOOKUP_BYTES {
            return Err(Cause::TooLarge);
        }
        Ok(())
    }
}
