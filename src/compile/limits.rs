//! Bounds on one compilation. Past one, the catalog has a gap.

/// Expressions evaluated, with each 64 bytes of a value that is built counted as one more.
/// Unit tests run into it on purpose, and so get a lower one.
pub(super) const STEPS: usize = if cfg!(test) { 400_000 } else { 5_000_000 };

/// Ends a compilation whose steps are slow, as matching a regular expression can be.
pub(super) const TIME: std::time::Duration = std::time::Duration::from_secs(60);

/// Regular expressions made from strings that are kept compiled, since each can be large.
pub(super) const COMPUTED_PATTERNS: usize = 1000;

/// Rounds of defined types that declare others, which is Puppet's own limit.
pub(super) const ROUNDS: usize = 1000;

/// Expressions, calls and classes that are being evaluated at one time.
pub(super) const DEPTH: usize = 1000;

/// The size of a value, roughly in bytes. A larger one is unknown.
pub(super) const VALUE_WEIGHT: usize = 8 * 1024 * 1024;

/// The nesting of a value. A deeper one is unknown.
pub(super) const VALUE_DEPTH: usize = 64;

/// Alternatives that are kept for one value. With more, it is unknown.
pub(super) const ALTERNATIVES: usize = 8;

/// Facts that are remembered for one value.
pub(super) const FACTS: usize = 64;

/// Classes that a partly known name is tried as.
pub(super) const CLASS_CANDIDATES: usize = 200;

/// Text that is taken apart into characters or fields, and the turns of a loop over numbers.
pub(super) const PIECES: usize = 100_000;

/// Combinations of data files that one lookup is tried with, where a path is partly unknown.
pub(super) const LOOKUP_CANDIDATES: usize = 64;

/// The stack that a compilation uses on its caller's thread. Past it, it starts again on its own.
pub(super) const BORROWED_STACK: usize = 768 * 1024;

/// The stack of that thread, which is enough for [`DEPTH`].
pub(super) const OWN_STACK: usize = 256 * 1024 * 1024;
