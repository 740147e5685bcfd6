//! Which of the options about keys each command's help shows. Every command accepts them all, as
//! in hiera-eyaml, so that one wrapper script can pass the same flags to each.

/// What an option about keys is needed for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Opening,
    /// Saying which key values are for.
    Addressing,
    /// Choosing a method, or how far to trust its keys.
    Sealing,
    MakingKeys,
}

use Purpose::{Addressing, MakingKeys, Opening, Sealing};

fn purposes_of_command(command: &str) -> &'static [Purpose] {
    match command {
        "decrypt" | "get" | "lookup" | "diff" | "leak" | "list" | "scan" => &[Opening],
        "verify" | "git" => &[Opening, Addressing],
        "encrypt" | "set" | "seal" => &[Addressing, Sealing],
        "edit" | "cp" | "mv" | "recrypt" => &[Opening, Addressing, Sealing],
        "rotate" => &[Opening, MakingKeys],
        "createkeys" | "init" => &[MakingKeys],
        _ => &[],
    }
}

fn purposes_of_flag(flag: &str) -> &'static [Purpose] {
    match flag {
        "pkcs7-keysize" | "pkcs7-subject" | "pkcs7-digest" => &[MakingKeys],
        "encrypt-method" | "gpg-always-trust" => &[Sealing],
        "gpg-gnupghome" => &[Opening, Addressing],
        _ if flag.contains("private-key") => &[Opening],
        _ => &[Addressing],
    }
}

/// Whether an option about keys bears on a command.
pub(super) fn shows(command: &str, flag: &str) -> bool {
    match (command, flag) {
        // They say where the new pair goes, and which plugin makes it.
        ("createkeys", "pkcs7-private-key" | "pkcs7-public-key" | "encrypt-method") => true,
        // It moves only PKCS7 values.
        ("rotate", "gpg-gnupghome") => false,
        _ => purposes_of_flag(flag)
            .iter()
            .any(|purpose| purposes_of_command(command).contains(purpose)),
    }
}
