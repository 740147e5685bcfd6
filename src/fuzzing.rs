//! What the targets in fuzz/ run. Each must hold for any bytes. No normal build has this module.
#![allow(clippy::unwrap_used, reason = "a panic is how a target reports a find")]

use std::convert::Infallible;
use std::sync::LazyLock;

use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::gpg;
use crate::hiera::{self, Expression, Template};
use crate::keys::{KeySource, Keys, PrivateKey};
use crate::puppet;
use crate::recrypt;
use crate::token::SecretFile;
use crate::token::{self, Ciphertext, Method, marker};
use crate::yaml::{self, Document, KeyPath};

/// Respelling every token leaves the same number of tokens, each with its new ciphertext.
pub fn tokens(data: &[u8]) {
    let source = Source::new("f", data.to_vec());
    let text = source.bytes();
    let inventory = SecretFile::of(&source);
    assert_eq!(inventory.served(&source).len(), inventory.secrets.len());
    let new = |method: &Method| Ciphertext {
        method: method.clone(),
        bytes: vec![7; 3 + data.len() % 200],
    };
    let tokens = || inventory.secrets.iter().map(|secret| &secret.token);
    let after =
        source.splice(tokens().map(|token| (token.span, token.respell(text, &new(&token.method)))));
    let found = token::scan(after.bytes()).tokens;
    assert!(
        found
            .iter()
            .map(|token| token.ciphertext(after.bytes()))
            .eq(tokens().map(|token| new(&token.method)))
    );

    // Whatever Puppet decrypts in a plain string, the scanner must find.
    if let Ok(text) = str::from_utf8(text) {
        for served in token::served(text).into_iter().flatten() {
            let is_empty = !text[served.span.range()]
                .rsplit([',', '['])
                .next()
                .unwrap()
                .contains(|c: char| c.is_ascii_graphic() && c != ']');
            assert!(is_empty || tokens().any(|token| token.span == served.span));
        }
        let Ok(_) = token::deliver(text, |_| Ok::<_, Infallible>(Plaintext::default()));
    }
}

pub fn envelopes(data: &[u8]) {
    static KEY: LazyLock<PrivateKey> = LazyLock::new(|| {
        let path = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/testkeys/eyaml5/private_key.pkcs7.pem"
        );
        let console = std::sync::Arc::new(crate::base::console::Silent);
        let keys = Keys::new(Default::default(), Default::default(), console);
        keys.load_private(&KeySource::File(path.into())).unwrap()
    });
    let (method, bytes) = (Method::Pkcs7, data.to_vec());
    let _ = KEY.open(&Ciphertext { method, bytes });
    let _ = gpg::addressees(data);
}

/// A secret that a marker accepts reads back the same, whatever stands round it.
pub fn markers(data: &[u8]) {
    let spans = marker::scan(data, |_| false)
        .into_iter()
        .flatten()
        .map(|marker| marker.span);
    assert!(spans.flat_map(|span| [span.start, span.end]).is_sorted());
    if let Some(marker) = marker::render(Some(1), &Method::Pkcs7, &data.into()) {
        let buffer = [b"a: ", marker.expose(), b"\nb: ", marker.expose()].concat();
        let texts = marker::scan(&buffer, |_| false)
            .into_iter()
            .map(|marker| marker.unwrap().text.of(&buffer));
        assert!(texts.eq([data, data]));
    }
}

/// Spans lie in the file, and what we emit for a document reads back as the same data.
pub fn yaml(data: &[u8]) {
    let source = Source::new("f", data.to_vec());
    let _ = Document::load(&source);
    if let Ok(Ok(path)) = str::from_utf8(data).map(str::parse::<KeyPath>) {
        let _ = path.to_string();
    }
    let Ok(document) = Document::read(&source) else {
        return;
    };
    for (id, node) in document.nodes() {
        assert!(node.span.start <= node.span.end && node.span.end <= source.bytes().len());
        assert!(
            node.span
                .contains(document.content_span(id, source.bytes()))
        );
    }
    let value = document.root().map(|root| document.value(root));
    if let Some(value) = value.filter(|value| value.expose_json().is_some()) {
        let again =
            Document::load(&Source::new("f", yaml::emit(&value).expose().to_vec())).unwrap();
        assert_eq!(again.value(again.root().unwrap()), value);
    }
}

pub fn interpolation(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let _ = Template::parse(&text);
    for (span, inside) in hiera::interpolations(&text) {
        assert!(text[span.range()].contains(inside));
        let _ = Expression::parse(inside);
    }
}

pub fn manifests(data: &[u8]) {
    let _ = puppet::parse(data);
}

pub fn journal(data: &[u8]) {
    let _ = recrypt::parse_journal(data);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// fuzz/seeds holds the starting inputs, and every input that once broke a target.
    #[test]
    fn every_seed_passes_its_target() {
        let targets = [
            ("tokens", tokens as fn(&[u8])),
            ("envelopes", envelopes),
            ("markers", markers),
            ("yaml", yaml),
            ("interpolation", interpolation),
            ("manifests", manifests),
            ("journal", journal),
        ];
        for (name, target) in targets {
            let seeds = crate::sys::fs::walk(
                &std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("fuzz/seeds")
                    .join(name),
            )
            .files;
            assert!(!seeds.is_empty(), "{name}");
            seeds
                .iter()
                .for_each(|seed| target(&std::fs::read(seed).unwrap()));
        }
    }
}
