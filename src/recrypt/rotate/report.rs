//! What a rotation did, and the steps that are left.

use std::fmt::Write;
use std::path::PathBuf;

use super::{Rotation, old_keys};
use crate::base::printable::{printable, shell_word};
use crate::keys::{Half, PrivateKey, home_folder};
use crate::recrypt::Summary;
use crate::sys::fs;
use crate::token::Ciphertext;

pub(crate) struct Rotated {
    pub(crate) summary: Summary,
    pub(crate) root: PathBuf,
    pub(super) made_pair: bool,
    pub(super) configs: Vec<PathBuf>,
    pub(super) replaced: Vec<PathBuf>,
    pub(super) added: Option<PathBuf>,
    pub(super) left_alone: Vec<String>,
    /// Why one commit can't do it all.
    pub(super) caveats: Vec<String>,
    pub(super) old_keys: Vec<PrivateKey>,
    /// Some level stays on the old key.
    pub(super) is_old_key_kept: bool,
}

impl Rotated {
    pub(crate) fn tell(&self, job: &Rotation<'_>) {
        let say = |done: &str, planned: &str, what: &str, path: &std::path::Path| {
            let verb = if job.is_dry_run { planned } else { done };
            job.console
                .note(&format!("{verb} {what} {}", path.display()));
        };
        if self.made_pair {
            say("Made", "Would make", "a new key pair in", job.to);
        }
        self.summary.tell(job.console, job.is_dry_run);
        for config in &self.configs {
            say("Switched", "Would switch", "the key paths in", config);
        }
        for copy in &self.replaced {
            say("Replaced", "Would replace", "the public key", copy);
        }
        if let Some(copy) = &self.added {
            say("Added", "Would add", "the public key", copy);
        }
        for level in &self.left_alone {
            job.console.note(&format!("Left alone: {level}"));
        }
        for caveat in &self.caveats {
            job.console
                .warn(&format!("one commit cannot do this rotation: {caveat}"));
        }
    }

    /// Whether a branch that holds an old value needs this rotation too.
    pub(crate) fn can_tell_branches(&self) -> bool {
        !self.old_keys.is_empty() && !self.is_old_key_kept
    }

    pub(crate) fn is_old(&self, value: &Ciphertext) -> bool {
        self.old_keys.iter().any(|key| key.open(value).is_ok())
    }

    /// `branches` are those that are still on the old key, if that is known.
    pub(crate) fn steps(&self, job: &Rotation<'_>, branches: Option<&[String]>) -> String {
        let server = shell_word(job.server_dir);
        let [private, public] =
            Half::BOTH.map(|it| shell_word(job.to.join(it.file_name()).display()));
        let old = old_keys::as_word(&self.old_keys);
        let mut steps = format!(
            "
Remaining steps:

1. Install the new pair on every Puppet server, and keep the old pair there:
     install -d -o puppet -g puppet -m 0500 {server}
     install -o puppet -g puppet -m 0400 {private} {public} {server}
   On Puppet Enterprise the owner is pe-puppet. Back up the new private key too.
2. Commit all of these changes together, new files too, and check that no value changed:
     eyaml diff --check HEAD~ --pkcs7-private-key {old} --pkcs7-private-key {private}
3. Deploy, then run this same command on each other branch.
"
        );
        let _ = match branches {
            Some([]) => writeln!(steps, "   No other branch in this clone is on the old key."),
            Some(names) => writeln!(
                steps,
                "   Still on the old key: {}",
                printable(&names.join(", "))
            ),
            None => writeln!(steps, "   Branches were not checked."),
        };
        let is_at_hand = home_folder().is_some_and(|home| fs::is_inside(job.to, &home));
        let who = if is_at_hand {
            "Each colleague"
        } else {
            "You and each colleague"
        };
        let _ = write!(
            steps,
            "\
4. {who} who needs the new private key: keep it under ~/.eyaml/keys/.
   Update or remove any pkcs7_public_key and pkcs7_private_key in ~/.eyaml/config.yaml and in CI.
5. Run `eyaml verify` on every merge, to catch a value that arrives under the old key.
"
        );
        steps += match self.is_old_key_kept {
            true => "6. Leave the old pair on the servers: other levels still use it.\n",
            false => "6. Remove the old pair from the servers once no deployed branch names it.\n",
        };
        steps
            + &format!(
                "
No password has changed. The old key still opens every secret in git's history: if it
may have leaked, change the secrets that this lists:
     eyaml leak --key {old} --pkcs7-private-key {private}
"
            )
    }
}
