//! A throwaway GnuPG home in a sandbox.

use super::{Run, Sandbox};

pub struct GpgHome<'a>(&'a Sandbox);

impl<'a> GpgHome<'a> {
    /// With a key pair, free of any passphrase, for each name.
    pub fn new(sandbox: &'a Sandbox, names: &[&str]) -> Self {
        for name in names {
            let arguments = [
                "--batch",
                "--passphrase",
                "",
                "--quick-generate-key",
                name,
                "future-default",
            ];
            sandbox.command("gpg").args(arguments).run().ok();
        }
        Self(sandbox)
    }

    /// A token as hiera-eyaml-gpg writes it.
    pub fn token(&self, recipients: &[&str], plaintext: &str) -> String {
        let mut command = self.0.command("gpg");
        command
            .args(["--batch", "--no-auto-key-locate", "--encrypt"])
            .args(recipients.iter().flat_map(|name| ["-r", name]));
        format!(
            "ENC[GPG,{}]",
            openssl::base64::encode_block(&command.feed(plaintext).ok().stdout_bytes)
        )
    }

    /// Decrypts the one token in some text with gpg itself.
    pub fn decrypt(&self, text: &str) -> String {
        let base64 = text.split_once("ENC[GPG,").unwrap().1.trim_end_matches(']');
        self.0
            .command("gpg")
            .args(["--batch", "--decrypt"])
            .feed(openssl::base64::decode_block(base64).unwrap())
            .ok()
            .stdout()
    }
}

impl Drop for GpgHome<'_> {
    fn drop(&mut self) {
        self.0.command("gpgconf").args(["--kill", "all"]).run();
    }
}
