//! Bounds on input, set well above real use. Past one, a command refuses and names it.

/// The size of any one file that we read.
pub(crate) const FILE_BYTES: u64 = 128 * 1024 * 1024;

/// The size of a key file.
pub(crate) const KEY_FILE_BYTES: u64 = 1024 * 1024;

/// The size of an RSA key. The cost of using one grows with its cube.
pub(crate) const KEY_BITS: u32 = 16_384;

/// Nesting in YAML and in manifests, aliases followed.
pub(crate) const DEPTH: usize = 256;

/// Scalars, lists and maps written in one YAML file.
pub(crate) const YAML_NODES: usize = 2_000_000;

/// Lines in one data file. Each copy of the file has an index of them.
pub(crate) const LINES: usize = 10_000_000;

/// Tokens in one file, damaged ones included.
pub(crate) const TOKENS: usize = 500_000;

/// The key paths of one file's values, all together; and likewise of its tokens.
pub(crate) const KEY_PATH_BYTES: usize = 256 * 1024 * 1024;

/// Nodes that following a file's aliases may add.
pub(crate) const ALIAS_NODES: u64 = 1_000_000;

/// Text that following a file's aliases may add.
pub(crate) const ALIAS_BYTES: u64 = 64 * 1024 * 1024;

/// The size of one Puppet manifest.
pub(crate) const MANIFEST_BYTES: usize = 8 * 1024 * 1024;

/// Brackets, blocks and strings open at one time in a manifest.
pub(crate) const MANIFEST_NESTING: usize = 64;

/// Levels that a version 3 config gives: its backends times its hierarchy.
pub(crate) const LEVELS: usize = 10_000;

/// The length of a glob, with its variables filled in.
pub(crate) const GLOB_BYTES: usize = 8192;

/// Patterns that the braces of one glob expand to.
pub(crate) const GLOB_PATTERNS: usize = 4096;

/// Lookups and variables that one lookup may be inside at once.
pub(crate) const LOOKUP_DEPTH: usize = 100;

/// Values that one lookup may build, those of the lookups inside it included.
pub(crate) const LOOKUP_VALUES: usize = 4_000_000;

/// Text that one lookup may build.
pub(crate) const LOOKUP_BYTES: usize = 256 * 1024 * 1024;

/// The length of a regular expression in data or in a manifest.
pub(crate) const REGEX_BYTES: usize = 16 * 1024;

/// Text made up to match a regular expression, or to fill one variable.
pub(crate) const SAMPLE_BYTES: usize = 1024;

/// Commits whose hiera.yaml is searched for the keys from before and after a rotation.
pub(crate) const RECENT_COMMITS: usize = 500;

/// One listing from git: a commit's files, or every change in history (about 1.5 million).
pub(crate) const GIT_LISTING_BYTES: u64 = 256 * 1024 * 1024;
