//! Recognises a private key in any of its usual forms. None is ever loaded.

use memchr::memmem;

use crate::base::lenient_base64;
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};

/// Ordered from least to most harmful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// A key's header and footer, round something else.
    Stub,
    /// It needs a passphrase.
    Locked,
    Open,
}

pub(super) struct PrivateKey {
    pub(super) span: Span,
    pub(super) form: Form,
    pub(super) is_gpg: bool,
    /// The bytes under any PEM armour.
    pub(super) der: Plaintext,
}

/// The most harmful key in a file, stubs aside.
pub(super) fn in_file(stored: &[u8]) -> Option<PrivateKey> {
    let whole = |form, is_gpg| PrivateKey {
        span: Span::default(),
        form,
        is_gpg,
        der: stored.into(),
    };
    // The text of a file that gpg-agent keeps in private-keys-v1.d.
    let is_agents = |kind: &str| {
        let head = stored.get(..256).unwrap_or(stored);
        let starts = [format!("({}:{kind}(", kind.len()), format!("Key: ({kind}")];
        (starts.iter()).any(|start| memmem::find(head, start.as_bytes()).is_some())
    };
    match stored {
        // A sequence that starts with version 0, which no certificate or public key does.
        [0x30, 0x82, _, _, 2, 1, 0, ..] => Some(whole(Form::Open, false)),
        _ if is_secret_keyring(stored) || is_agents("private-key") => Some(whole(Form::Open, true)),
        _ if is_agents("protected-private-key") => Some(whole(Form::Locked, true)),
        _ => {
            let utf16 = stored
                .contains(&0)
                .then(|| Source::new("", stored.to_vec()));
            let keys = in_pem(utf16.as_ref().map_or(stored, Source::bytes));
            keys.filter(|key| key.form != Form::Stub)
                .max_by_key(|key| key.form)
        }
    }
}

/// Whether bytes start with an OpenPGP secret-key packet (RFC 9580, section 5.5.1.3).
fn is_secret_keyring(bytes: &[u8]) -> bool {
    const ALGORITHMS: [u8; 12] = [1, 2, 3, 16, 17, 18, 19, 22, 25, 26, 27, 28];
    let body = match bytes {
        [0x94, _, body @ ..] | [0xC5, ..192, body @ ..] => body,
        [0x95, _, _, body @ ..] | [0xC5, 192..224, _, body @ ..] => body,
        _ => return false,
    };
    matches!(body, [4..=6, _, _, _, _, algorithm, ..] if ALGORITHMS.contains(algorithm))
}

/// Each `-----BEGIN ... PRIVATE KEY-----` block in some text.
pub(super) fn in_pem(text: &[u8]) -> impl Iterator<Item = PrivateKey> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            // Most values hold no dash, and this spares them the set-up of a search.
            at += memchr::memchr(b'-', text.get(at..)?)?;
            let find =
                |from: usize, sign: &[u8]| Some(from + memmem::find(text.get(from..)?, sign)?);
            let start = find(at, b"-----BEGIN ")?;
            let body = find(start + 5, b"-----")? + 5;
            let label = Span::new(start, body).of(text);
            at = body - 5;
            if memmem::find(label, b"PRIVATE KEY").is_some() {
                let footer = find(body, b"-----END")?;
                at = find(footer + 5, b"-----").map_or(footer, |end| end + 5);
                let body = Span::new(body, footer).of(text);
                return Some(block(label, body, Span::new(start, at)));
            }
        }
    })
}

fn block(label: &[u8], body: &[u8], span: Span) -> PrivateKey {
    /// An Ed25519 key, the smallest there is.
    const LEAST_BYTES: usize = 48;
    let has = |text: &[u8], sign: &[u8]| memmem::find(text, sign).is_some();
    let (mut is_base64, mut seen) = (true, [false; 256]);
    // A line may end in a written `\n`. One with a colon is a header, such as `Proc-Type:`.
    let pieces = body.split(|byte| b"\n\\".contains(byte));
    let mut offset = 0;
    let digits = pieces.flat_map(|piece| {
        let is_escape = offset > 0 && body.get(offset - 1) == Some(&b'\\');
        offset += piece.len() + 1;
        let line = piece.get(usize::from(is_escape)..).unwrap_or_default();
        if line.contains(&b':') { &[] } else { line }
    });
    let digits = digits.copied().inspect(|&byte| {
        is_base64 &= byte.is_ascii_alphanumeric() || b"+/= \t\r".contains(&byte);
        seen[usize::from(byte)] = true;
    });
    let der = Plaintext::from(lenient_base64::decode(digits));
    let bytes = der.expose();
    let is_varied = seen.iter().filter(|&&it| it).count() > 24;
    let is_cut_short = matches!(bytes, [0x30, 0x82, ..]) && bytes.len() < 256;
    let is_openssh_locked = bytes.starts_with(b"openssh-key-v1") && has(bytes, b"bcrypt");
    let form = if !is_base64 || !is_varied || is_cut_short || bytes.len() < LEAST_BYTES {
        Form::Stub
    } else if has(label, b"ENCRYPTED") || has(body, b",ENCRYPTED") || is_openssh_locked {
        Form::Locked
    } else {
        Form::Open
    };
    PrivateKey {
        span,
        form,
        is_gpg: has(label, b"PGP"),
        der,
    }
}
