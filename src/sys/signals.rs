//! Holds back the signals that end a program, until we have cleaned up.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::{Cause, Origin};
use signal_hook::{flag, low_level};

static STATE: OnceLock<State> = OnceLock::new();

#[derive(Default)]
struct State {
    /// While set, a signal has its usual effect at once.
    is_fatal: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

/// While it lives, a signal is only noted.
pub(crate) struct Deferred {
    state: &'static State,
    was_fatal: bool,
}

impl Deferred {
    pub(crate) fn new() -> io::Result<Self> {
        let is_first = STATE.get().is_none();
        let state = STATE.get_or_init(State::default);
        if is_first {
            // Past a file size limit, a write should fail and not kill us half-way.
            flag::register(SIGXFSZ, Arc::default())?;
            for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
                flag::register_conditional_default(signal, Arc::clone(&state.is_fatal))?;
                flag::register_usize(signal, Arc::clone(&state.received), signal as usize)?;
            }
        }
        let was_fatal = state.is_fatal.swap(false, Ordering::SeqCst) || is_first;
        Ok(Self { state, was_fatal })
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        self.state.is_fatal.store(self.was_fatal, Ordering::SeqCst);
    }
}

/// Dies of the signal that was held back, if any, as the caller's shell expects.
pub(crate) fn deliver() {
    if let Some(state) = STATE.get()
        && let signal @ 1.. = state.received.load(Ordering::SeqCst)
    {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}

/// Whether a [`Deferred`] is alive.
pub(crate) fn are_held_back() -> bool {
    STATE
        .get()
        .is_some_and(|state| !state.is_fatal.load(Ordering::SeqCst))
}

/// Whether a signal has come, and is waiting.
pub(crate) fn is_pending() -> bool {
    STATE
        .get()
        .is_some_and(|state| state.received.load(Ordering::SeqCst) != 0)
}

/// Leaves Ctrl-C and Ctrl-\ to a program in the foreground, which gets them too and may have its
/// own use for them.
///
/// macOS does not say where a signal came from, so one counts as typed if we hold the terminal and
/// it is not known to be from `kill`.
pub(crate) struct Keyboard(SignalsInfo<WithOrigin>);

impl Keyboard {
    pub(crate) fn new() -> io::Result<Self> {
        SignalsInfo::new([SIGINT, SIGQUIT]).map(Self)
    }

    /// As [`is_pending`], having dropped a signal that came from the keyboard.
    pub(crate) fn is_other_pending(&mut self) -> bool {
        let Some(state) = STATE.get().filter(|_| is_pending()) else {
            return false;
        };
        // The handler may still be running on another thread.
        std::thread::sleep(Duration::from_millis(5));
        let is_typed =
            |origin: &Origin| !matches!(origin.cause, Cause::Sent(_)) && holds_terminal();
        for origin in self.0.pending().filter(is_typed) {
            let _ = state.received.compare_exchange(
                origin.signal as usize,
                0,
                Ordering::SeqCst,
                Ordering::SeqCst,
            );
        }
        is_pending()
    }
}

/// Whether the terminal's keys send their signals to our process group.
fn holds_terminal() -> bool {
    std::fs::File::open("/dev/tty").is_ok_and(|terminal| {
        rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp())
    })
}
