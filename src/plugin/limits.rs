//! Bounds on a plugin.

use std::time::Duration;

/// One reply of the bridge.
pub(super) const REPLY_BYTES: u64 = 256 * 1024 * 1024;

/// One call, not counting the time that the user takes to answer a question.
pub(super) const CALL_TIME: Duration = Duration::from_secs(30);

/// The same at a terminal, where a program that the plugin runs may be waiting for a PIN or a touch.
pub(super) const CALL_TIME_AT_TERMINAL: Duration = Duration::from_secs(120);

/// For Ruby to clean up and exit, before it is killed.
pub(super) const EXIT_TIME: Duration = Duration::from_secs(2);
