//! Bounds on the analysis. Past one, the answer is "undecided" and never "safe".

/// Terms that one value may be derived through.
pub(super) const DERIVATION_DEPTH: usize = 400;

/// Terms that the bound may work out, counting each call of a function anew.
pub(super) const BOUND_STEPS: usize = 3_000_000;

/// Alternatives of one term that cost as much as a further term.
pub(super) const SHAPES_PER_STEP: usize = 4;

/// Alternatives kept for one value. With more, it counts as any text.
pub(super) const SHAPES: usize = 1024;

/// The length of a text that the bound keeps. A longer one counts as any text.
pub(super) const TEXT_BYTES: usize = 4096;

/// Keys that one computed key is followed to. With more, its value is unknown.
pub(super) const COMPUTED_KEYS: usize = 256;

/// Times that computed names of classes are worked out, each finding more code that may run.
pub(super) const GRAPH_ROUNDS: usize = 12;

/// Steps of one proposal of facts.
pub(super) const SEARCH_STEPS: usize = 20_000;

/// Terms, classes and files that one proposal may go through.
pub(super) const SEARCH_DEPTH: usize = 120;

/// Proposals kept at each step of the search.
pub(super) const ALTERNATIVES: usize = 4;

/// Ways into one file that are tried.
pub(super) const OPENINGS: usize = 12;

/// Failures that are mended, one after another, to make one node compile.
pub(super) const REPAIRS: usize = 6;

/// Files in a row that may yield no proof before the rest of one cause is left undecided.
pub(super) const FRUITLESS_FILES: usize = 64;

/// Files that levels climb to, all together, when other levels give their secrets away already.
pub(super) const REPEATED_PROOFS: usize = 1000;

/// Literals and variables of one path that the search takes on.
pub(super) const PATH_PARTS: usize = 64;
