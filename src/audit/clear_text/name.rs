//! Judges a value by what it is called.

use super::{Guess, Kind, has_marker, shape};

const PASSWORDS: &str = "passwd passphrase pass pw pwd rootpw bindpw psk requirepass";
const TOKENS: [&str; 5] = ["secret", "token", "apikey", "secretkey", "credential"];
/// Words that make a following `key` a secret one.
const KEY_KINDS: &str = "api secret access private encryption license auth shared";
/// Words that make a following `pass` one of nginx's addresses.
const UPSTREAMS: &str = "proxy fastcgi uwsgi grpc scgi";
/// Words that make a name a question, as in `manage_password`.
const SWITCHES: &str = "manage enable disable use allow permit require ask prompt has show hide";
/// Settings, the sources that nsswitch.conf lists under `passwd`, and PAM's controls.
const NOT_A_VALUE: &str = "true false yes no on off null nil none undef unset absent present \
    disabled enabled 0 1 2 files compat sss ldap nis systemd winbind required requisite optional \
    sufficient include substack prompt auto md5 scram-sha-256 string";

/// Whether a name holds the start of any word that [`kind_of`] looks for.
pub(super) fn has_stem(name: &[u8]) -> bool {
    let lower = |at: usize| name.get(at).map_or(0, u8::to_ascii_lowercase);
    (0..name.len()).any(|at| {
        matches!(
            &[lower(at), lower(at + 1), lower(at + 2)],
            b"pas" | [b'p', b'w', _] | b"psk" | b"sec" | b"tok" | b"key" | b"cre"
        )
    })
}

/// The secret that a name promises, if any.
pub(super) fn kind_of(name: &str, parent: &str) -> Option<Kind> {
    let name = name.rsplit("::").next()?;
    let mut words = name
        .rsplit(['_', '-', '.', ' '])
        .filter(|it| !it.is_empty());
    let (last, before) = (words.next()?, words.next().unwrap_or_default());
    let first = name.split('_').next().unwrap_or_default();
    let is_password = |word: &str| {
        is_among(word, PASSWORDS) || ends_with(word, "password") || ends_with(word, "passwords")
    };
    if is_among(first, SWITCHES) || last == "pass" && is_among(before, UPSTREAMS) {
        None
    } else if is_password(last) || ends_with(parent, "passwords") {
        Some(Kind::Password)
    } else if is_among(last, "hash hashed crypt") && is_password(before)
        || is_among(last, "pwhash passwordhash")
    {
        Some(Kind::FastHash)
    } else if TOKENS.iter().any(|end| ends_with(last, end)) || ends_with(name, "secret_key_base") {
        Some(Kind::Token)
    } else if last.eq_ignore_ascii_case("key") && is_among(before, KEY_KINDS) {
        // An AWS `access_key` is only an id, and hiera-eyaml's options name files.
        let is_id = is_among(before, "access") && !name.to_ascii_lowercase().contains("secret");
        (!is_id && !name.starts_with("pkcs7_")).then_some(Kind::SecretKey)
    } else {
        None
    }
}

pub(super) fn judge(name: &str, parent: &str, text: &str) -> Option<Guess> {
    let kind = kind_of(name, parent)?;
    if !is_literal(text) || text.split(' ').all(|word| is_among(word, NOT_A_VALUE)) {
        return None;
    }
    let kind = match (kind, shape::of_hash(text)) {
        (_, Some(hash)) => hash,
        // Under such a name, a bare digest is the hash and a word is the algorithm.
        (Kind::FastHash, None) if text.len() < 13 => return None,
        (Kind::Token, None) if text.parse::<f64>().is_ok() => return None,
        (Kind::Token | Kind::SecretKey, None) if shape::is_host_or_file(text) => return None,
        (kind, None) => kind,
    };
    Some(Guess {
        kind,
        is_placeholder: shape::is_placeholder(text),
    })
}

/// Whether text is the secret itself, and not a reference, a path or an account's lock.
pub(super) fn is_literal(text: &str) -> bool {
    let is_reference = ["%{", "${", "{{", "<%", "ENC[", "enc["];
    let is_place = [
        "/", "./", "~/", "puppet:", "file:", "http:", "https:", "secret/",
    ];
    !is_reference.iter().any(|it| text.contains(it))
        && !has_marker(text)
        && !is_place.iter().any(|start| text.starts_with(start))
        && !text.chars().all(|c| "!*x~".contains(c))
        && !is_among(text, "*LK* *NP* *LOCKED*")
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| word.eq_ignore_ascii_case(it))
}

fn ends_with(word: &str, end: &str) -> bool {
    let tail = word.len().checked_sub(end.len());
    let tail = tail.and_then(|at| word.get(at..));
    tail.is_some_and(|tail| tail.eq_ignore_ascii_case(end))
}
