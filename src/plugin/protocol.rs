//! What we and bridge.rb say to each other, one line of JSON at a time:
//!
//! ```text
//! > {"request":"decrypt","tag":"KMS","options":{"kms_aws_region":"eu-west-1"},"body":"AQIC..."}
//! < {"reply":"decrypted","plaintext":"aHVudGVyMg=="}
//! ```

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::base::lenient_base64;
use crate::base::secret::Plaintext;

/// Plugins' options, by the names that a config file gives them, such as `kms_key_id`.
pub(crate) type Options = BTreeMap<String, Value>;

#[derive(Serialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(super) enum Request<'a> {
    /// Every plugin, or those that an option could belong to.
    List {
        flag: Option<&'a str>,
    },
    Find {
        tag: &'a str,
    },
    Encrypt {
        tag: &'a str,
        options: &'a Options,
        #[serde(serialize_with = "to_base64")]
        plaintext: &'a Plaintext,
    },
    Decrypt {
        tag: &'a str,
        options: &'a Options,
        body: &'a str,
    },
    CreateKeys {
        tag: &'a str,
        options: &'a Options,
    },
}

#[derive(Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub(super) enum Reply {
    /// The plugin is waiting for the user. `Working` follows, and then the real reply.
    Asking,
    Working,
    Listing {
        plugins: Vec<Description>,
    },
    Found {
        #[serde(deserialize_with = "tag")]
        tag: String,
    },
    Encrypted {
        #[serde(deserialize_with = "token_body")]
        body: String,
    },
    Decrypted {
        #[serde(deserialize_with = "from_base64")]
        plaintext: Plaintext,
    },
    Done,
    /// The plugin is not installed, or hiera-eyaml itself is not.
    Absent,
    Failed(Failure),
}

/// An installed plugin.
#[derive(Deserialize)]
pub(crate) struct Description {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) options: Vec<Declared>,
    /// Why it does not load.
    pub(crate) broken: Option<String>,
}

/// One of a plugin's options.
#[derive(Deserialize)]
pub(crate) struct Declared {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) default: Value,
    pub(crate) help: String,
}

impl Declared {
    /// A value of this option as Ruby's `to_s` writes it, unless the option's name suggests a
    /// credential, as `vault_token`, `vault_secret_id` and `pkcs11_hsm_password` do.
    pub(crate) fn show(&self, value: &Value) -> String {
        const WORDS: [&str; 6] = [
            "token",
            "secret",
            "password",
            "passphrase",
            "pin",
            "credentials",
        ];
        const ENDINGS: [&str; 3] = ["_identity", "_access_key", "_api_key"];
        let mut after_tag = self.name.split('_').skip(1);
        let is_credential = after_tag.any(|word| WORDS.contains(&word))
            || ENDINGS.iter().any(|end| self.name.ends_with(end));
        match value {
            Value::Null => String::new(),
            _ if is_credential && !value.is_boolean() => "[not shown]".into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Switch,
    Integer,
    Float,
    Text,
    List,
}

/// An exception that a plugin raised.
#[derive(Deserialize)]
pub(super) struct Failure {
    pub(super) class: String,
    /// None if it could hold a secret.
    pub(super) message: Option<String>,
    /// The plugin's own file and line.
    pub(super) site: Option<String>,
    pub(super) needs_terminal: bool,
}

impl Reply {
    /// There is no error to give, since serde's would quote the line.
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }
}

fn to_base64<S: Serializer>(plaintext: &&Plaintext, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD.encode(plaintext.expose()))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Plaintext, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(from)?);
    bytes.map(Plaintext::from).map_err(serde::de::Error::custom)
}

fn tag<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    made_of(from, |byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Anything else would be written into a data file and never be found as a token again.
fn token_body<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    made_of(from, |byte| lenient_base64::is_digit(byte) || byte == b'=')
}

fn made_of<'de, D: Deserializer<'de>>(from: D, fits: fn(u8) -> bool) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    if text.is_empty() || !text.bytes().all(fits) {
        return Err(serde::de::Error::custom("a token can't hold this"));
    }
    Ok(text)
}

/// For any bytes, a reply that is accepted gives only text that makes one whole token.
#[cfg(any(test, fuzzing))]
pub(crate) fn check_reply(line: &[u8]) {
    let token = match Reply::parse(line) {
        Some(Reply::Encrypted { body }) => format!("ENC[KMS,{body}]"),
        Some(Reply::Found { tag }) => format!("ENC[{tag},AAAA]"),
        _ => return,
    };
    let found = crate::token::scan(token.as_bytes()).tokens;
    assert!(matches!(&found[..], [only] if only.span.range() == (0..token.len())));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_would_not_make_a_token_is_refused() {
        for (body, is_taken) in [
            ("AQ+/==", true),
            ("", false),
            ("a]b", false),
            ("a-b", false),
        ] {
            let line = format!(r#"{{"reply": "encrypted", "body": "{body}"}}"#);
            assert_eq!(Reply::parse(line.as_bytes()).is_some(), is_taken, "{body}");
            check_reply(line.as_bytes());
        }
    }
}
