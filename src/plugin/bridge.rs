//! The one Ruby process of a run.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};

use zeroize::Zeroizing;

use super::limits;
use super::protocol::{Reply, Request};
use crate::sys::{signals, terminal};

const SCRIPT: &str = include_str!("bridge.rb");
const PUPPETS_RUBY: &str = "/opt/puppetlabs/puppet/bin/ruby";

/// Why Ruby serves no more requests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stopped {
    /// Nothing names a Ruby, and none is installed.
    NoRuby,
    CannotStart {
        program: String,
        cause: String,
    },
    Crashed,
    TimedOut(Duration),
    Interrupted,
    /// It sent something that the protocol does not allow.
    Garbled,
}

type Line = Zeroizing<Vec<u8>>;

/// Threads do the writing and reading, so that a plugin that hangs can't hang us.
pub(super) struct Bridge {
    child: Child,
    requests: Sender<Line>,
    replies: Receiver<Option<Reply>>,
    patience: Duration,
}

impl Bridge {
    pub(super) fn start() -> Result<Self, Stopped> {
        let named = std::env::var_os("EYAML_RUBY").filter(|ruby| !ruby.is_empty());
        let program = named.clone().unwrap_or_else(usual_ruby);
        let mut command = Command::new(&program);
        command.args(["-e", SCRIPT]);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = started.map_err(|cause| {
            if named.is_none() && cause.kind() == io::ErrorKind::NotFound {
                return Stopped::NoRuby;
            }
            Stopped::CannotStart {
                program: program.display().to_string(),
                cause: cause.to_string(),
            }
        })?;
        let (requests, to_write) = mpsc::channel();
        let (were_read, replies) = mpsc::sync_channel(1);
        if let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) {
            std::thread::spawn(move || write_requests(input, &to_write));
            std::thread::spawn(move || read_replies(output, &were_read));
        }
        Ok(Self {
            child,
            requests,
            replies,
            patience: patience(),
        })
    }

    /// After an error the bridge is out of step, and must be dropped.
    pub(super) fn call(&mut self, request: &Request<'_>) -> Result<Reply, Stopped> {
        let mut line = Line::new(serde_json::to_vec(request).or(Err(Stopped::Garbled))?);
        line.push(b'\n');
        self.requests.send(line).or(Err(Stopped::Crashed))?;
        let mut working_since = Some(Instant::now());
        loop {
            match self.replies.recv_timeout(Duration::from_millis(50)) {
                Ok(Some(Reply::Asking)) => working_since = None,
                // The pipe outlives Ruby if a child of the plugin holds it.
                Err(RecvTimeoutError::Timeout) if self.has_exited() => {
                    return Err(Stopped::Crashed);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Some(Reply::Working)) => working_since = working_since.or(Some(Instant::now())),
                Ok(reply) => return reply.ok_or(Stopped::Garbled),
                Err(RecvTimeoutError::Disconnected) => return Err(Stopped::Crashed),
            }
            if signals::is_pending() {
                return Err(Stopped::Interrupted);
            }
            if working_since.is_some_and(|since| since.elapsed() > self.patience) {
                return Err(Stopped::TimedOut(self.patience));
            }
        }
    }

    fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

/// Ruby gets a moment to exit by itself, since a plugin's temporary file may hold a secret.
impl Drop for Bridge {
    fn drop(&mut self) {
        // Dropping the sender closes Ruby's input, which tells it to exit.
        self.requests = mpsc::channel().0;
        let since = Instant::now();
        while !self.has_exited() && since.elapsed() < limits::EXIT_TIME {
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn usual_ruby() -> OsString {
    if Path::new(PUPPETS_RUBY).is_file() {
        PUPPETS_RUBY.into()
    } else {
        "ruby".into()
    }
}

fn patience() -> Duration {
    let seconds = std::env::var("EYAML_PLUGIN_TIMEOUT").ok();
    match seconds.and_then(|seconds| seconds.parse().ok()) {
        Some(seconds) => Duration::from_secs(seconds),
        None if terminal::exists() => limits::CALL_TIME_AT_TERMINAL,
        None => limits::CALL_TIME,
    }
}

fn write_requests(mut input: ChildStdin, requests: &Receiver<Line>) {
    // If Ruby has gone, the reader finds that out too.
    let _ = requests.iter().try_for_each(|line| input.write_all(&line));
}

/// Sends None for a line that is no reply, or is too long.
fn read_replies(output: ChildStdout, replies: &SyncSender<Option<Reply>>) {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Line::default();
        let mut bounded = output.by_ref().take(limits::REPLY_BYTES);
        let has_ended = !matches!(bounded.read_until(b'\n', &mut line), Ok(1..));
        if has_ended || replies.send(Reply::parse(&line)).is_err() {
            return;
        }
    }
}
