//! Recognises a secret that is written in clear, by its key's name or by its shape.

use crate::yaml::{Document, KeyPath, Kind, Segment};

const PASSWORDS: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pw",
    "pwd",
    "rootpw",
    "bindpw",
    "psk",
];
const TOKENS: [&str; 5] = ["secret", "token", "apikey", "secretkey", "credential"];
/// Words that make a following `key` a secret one.
const KEY_KINDS: [&str; 8] = [
    "api",
    "secret",
    "access",
    "private",
    "encryption",
    "license",
    "auth",
    "shared",
];
/// Words that make a following `pass` one of nginx's addresses.
const UPSTREAMS: [&str; 4] = ["proxy", "fastcgi", "uwsgi", "grpc"];
/// Switches, and the sources that nsswitch.conf lists under `passwd`.
const NOT_A_VALUE: &str = "true false yes no on off null nil none undef unset absent present \
                           disabled 0 1 2 files compat sss ldap nis systemd winbind";
/// How some services start their tokens.
const TOKEN_PREFIXES: [&str; 7] = [
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk_live_",
];

/// What a value seems to be, as in "looks like a password".
pub(super) fn kind_of(path: &KeyPath, text: &str) -> Option<&'static str> {
    by_shape(text).or_else(|| by_name(path, text))
}

/// Whether a key, or a line of code, speaks of something secret.
pub(super) fn is_mentioned(text: &str) -> bool {
    let is_stem = |stem: &[u8]| {
        let stem = [0, 1, 2].map(|at| stem.get(at).map_or(0, u8::to_ascii_lowercase));
        matches!(
            &stem,
            b"pas" | [b'p', b'w', _] | b"psk" | b"sec" | b"tok" | b"key" | b"cre"
        )
    };
    (0..text.len()).any(|at| is_stem(&text.as_bytes()[at..])) || by_shape(text).is_some()
}

/// A quick test that most files fail, which spares them the walk with key paths.
pub(super) fn may_be_in(document: &Document) -> bool {
    document.nodes().any(|(_, node)| match &node.kind {
        Kind::Scalar { text, .. } => by_shape(text).is_some(),
        Kind::Map { pairs, .. } => pairs.iter().any(|pair| {
            document.text(pair.key).is_some_and(is_mentioned)
                && document.text(pair.value).is_none_or(is_literal)
        }),
        Kind::List { .. } | Kind::Alias(_) => false,
    })
}

fn by_shape(text: &str) -> Option<&'static str> {
    /// Shorter than any real key, longer than a header with a reference in it.
    const KEY_BYTES: usize = 80;
    let has = |sign: &str| text.contains(sign);
    let is_token = text.starts_with("ENC[") && text.trim_end().ends_with(']');
    let is_key = !is_token && text.len() > KEY_BYTES && has("PRIVATE KEY") && has("-----BEGIN ");
    let has_prefix = || TOKEN_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    let kind = if is_key && !has("ENC[") && !has("%{") {
        "a private key"
    } else if text.len() >= 20 && has_prefix() {
        "an access token"
    } else if text.contains('@') && text.split("://").skip(1).any(has_password) {
        "a URL with a password"
    } else {
        return None;
    };
    (!has_marker(text)).then_some(kind)
}

/// `decrypted-marker` reports those.
pub(super) fn has_marker(text: &str) -> bool {
    text.contains("DEC::") || text.contains("DEC(")
}

fn has_password(after_scheme: &str) -> bool {
    let authority = after_scheme
        .split(['/', ' ', '\n'])
        .next()
        .unwrap_or_default();
    let password = authority
        .rsplit_once('@')
        .and_then(|(user, _)| user.split_once(':'));
    password.is_some_and(|(user, password)| !user.contains("%{") && is_literal(password))
}

fn by_name(path: &KeyPath, text: &str) -> Option<&'static str> {
    let mut names = path
        .segments()
        .iter()
        .rev()
        .filter_map(|segment| match segment {
            Segment::Key(name) => Some(name.as_str()),
            Segment::Index(_) => None,
        });
    let name = names.next()?.rsplit("::").next()?;
    let mut words = name.rsplit(['_', '-', '.', ' ']);
    let (last, before) = (words.next()?, words.next().unwrap_or_default());
    let is_one_of = |word: &str, list: &[&str]| list.iter().any(|it| word.eq_ignore_ascii_case(it));
    let ends_with = |word: &str, end: &str| {
        let tail = word
            .len()
            .checked_sub(end.len())
            .and_then(|at| word.get(at..));
        tail.is_some_and(|tail| tail.eq_ignore_ascii_case(end))
    };
    let is_number = || text.parse::<f64>().is_ok();
    let kind = if is_one_of(last, &PASSWORDS)
        || ["password", "passwords"]
            .iter()
            .any(|end| ends_with(last, end))
        || names
            .next()
            .is_some_and(|parent| ends_with(parent, "passwords"))
    {
        "a password"
    } else if TOKENS.iter().any(|end| ends_with(last, end)) && !is_number() {
        "a token"
    } else if last.eq_ignore_ascii_case("key") && is_one_of(before, &KEY_KINDS) {
        // An AWS `access_key` is only an id, and a `private_key` is often a file's name.
        let is_id = before == "access" && !name.contains("secret");
        let is_file = before == "private" && (text.contains('.') || name.starts_with("pkcs7_"));
        (!is_id && !is_file).then_some("a secret key")?
    } else {
        return None;
    };
    let is_address = last == "pass" && is_one_of(before, &UPSTREAMS);
    let is_switch = |word: &str| {
        NOT_A_VALUE
            .split(' ')
            .any(|it| word.eq_ignore_ascii_case(it))
    };
    (!is_address && is_literal(text) && !text.split(' ').all(is_switch)).then_some(kind)
}

/// Whether text is the secret itself, and not a reference, a path, a hash or a lock.
fn is_literal(text: &str) -> bool {
    let text = text.trim();
    if text.starts_with("ENC[") {
        return false;
    }
    let is_reference = ["%{", "${", "{{", "<%", "ENC[", "enc["]
        .iter()
        .any(|it| text.contains(it));
    let is_place = ["/", "./", "~/", "puppet:", "file:", "http:", "https:"];
    let is_hash = text.starts_with('$') && text.matches('$').count() >= 3
        || text.starts_with('*') && text.len() == 41
        || text.starts_with("{SSHA");
    !is_reference
        && !is_hash
        && !has_marker(text)
        && !is_place.iter().any(|start| text.starts_with(start))
        && !text.chars().all(|c| "!*x~".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings_about_them() {
        for (key, value, expected) in [
            ("db::root_password", "hunter2", true),
            ("app.adminPassword", "123456", true),
            ("passwords.alice", "hunter2", true),
            ("ci::api_key", "0a1b2c3d", true),
            ("db::url", "postgres://app:hunter2@db/app", true),
            ("anything", "ghp_0123456789abcdefghij", true),
            (
                "db::url",
                "postgres://app:%{lookup('db::pw')}@db/app",
                false,
            ),
            ("db::url", "https://db.example.com:5432/a@b", false),
            ("db::password", "%{alias('other')}", false),
            ("db::password_file", "secret.txt", false),
            ("user::password", "$6$salt$hash", false),
            ("user::password", "!!", false),
            ("user::manage_password", "true", false),
            ("nginx::proxy_pass", "unix://run/app", false),
            ("tls::private_key", "/etc/ssl/private/a", false),
            ("mounts.home.pass", "2", false),
            ("nsswitch::passwd", "files sss", false),
            ("options.pkcs7_private_key", "keys/private", false),
            ("ssh::key", "AAAAB3Nza", false),
            ("llm::max_token", "4096", false),
            ("net::bypass", "all", false),
        ] {
            let found = kind_of(&key.parse().unwrap(), value);
            assert_eq!(found.is_some(), expected, "{key}: {value}");
        }
    }
}
