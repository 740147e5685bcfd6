//! What the targets in fuzz/ run. Each must hold for any bytes. No normal build has this module.
#![allow(clippy::unwrap_used, reason = "a panic is how a target reports a find")]

use std::convert::Infallible;
use std::sync::LazyLock;

use crate::access::{Analysis, Proofs, inventory};
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::compile::{Code, Node, Others};
use crate::gpg;
use crate::hiera::{self, Expression, Overrides, Scope, Session, Template};
use crate::keys::{KeySource, Keys, PrivateKey};
use crate::plugin;
use crate::project::Project;
use crate::puppet;
use crate::recrypt;
use crate::scan;
use crate::token::SecretFile;
use crate::token::{self, Ciphertext, Tag, marker};
use crate::yaml::{self, Document, KeyPath};

/// Respelling every token leaves the same number of tokens, each with its new ciphertext.
pub fn tokens(data: &[u8]) {
    let source = Source::new("f", data.to_vec());
    let text = source.bytes();
    let inventory = SecretFile::of(&source);
    assert_eq!(inventory.served(&source).len(), inventory.secrets.len());
    let new = |method: &Tag| Ciphertext::new(method.clone(), vec![b'A'; 3 + data.len() % 200]);
    let tokens = || inventory.secrets.iter().map(|secret| &secret.token);
    let after =
        source.splice(tokens().map(|token| (token.span, token.respell(text, &new(&token.method)))));
    let found = token::scan(after.bytes()).tokens;
    assert!(
        found
            .iter()
            .map(|token| token.ciphertext(after.bytes()))
            .map(|value| Ciphertext::new(value.method, value.bytes))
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
    let (method, bytes) = (Tag::Pkcs7, data.to_vec());
    let _ = KEY.open(&Ciphertext::new(method, bytes));
    let _ = gpg::addressees(data);
}

/// A secret that a marker accepts reads back the same, whatever stands round it.
pub fn markers(data: &[u8]) {
    let spans = marker::scan(data, |_| false)
        .into_iter()
        .flatten()
        .map(|marker| marker.span);
    assert!(spans.flat_map(|span| [span.start, span.end]).is_sorted());
    if let Some(marker) = marker::render(Some(1), &Tag::Pkcs7, &data.into()) {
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

pub fn inventories(data: &[u8]) {
    let _ = inventory::certnames_in(&Source::new("node.yaml", data.to_vec()));
}

/// Each hit in a catalog gets an answer, wherever it is.
pub fn catalogs(data: &[u8]) {
    let _ = scan::catalog::may_be_catalog(data);
    let offsets = Vec::from_iter((0..data.len()).step_by(7));
    let attributes = scan::catalog::attributes(data, &offsets);
    assert!(attributes.len() <= offsets.len());
}

pub fn plugin_replies(data: &[u8]) {
    plugin::check_reply(data);
}

/// The data is a hiera.yaml, then after a NUL the repository's settings.
pub fn hierarchies(data: &[u8]) {
    let mut parts = data.splitn(2, |&byte| byte == 0);
    let (config, settings) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let project = project_with(&[("hiera.yaml", config), (".eyaml/repo.yaml", settings)]);
    let _ = (project.gaps(), project.secrets());
    let file = project.root().join("data/roles/db.yaml");
    let _ = (project.levels_for(&file), project.mapped_key(&file));
    let mut scope = Scope::new("db1.example.com");
    scope.facts.insert("role".into(), "db".into());
    let mut session = Session::new(&project.hiera, &scope);
    for key in ["password", "users.admin", "url", "absent"] {
        let _ = session.lookup(key, None);
    }
}

/// The data is the main manifest, then after NULs an EPP and an ERB template. It is compiled for
/// a node that is known and for one that is not, and then audited.
pub fn evaluator(data: &[u8]) {
    const CONFIG: &[u8] = b"version: 5\nhierarchy: [{name: a, lookup_key: eyaml_lookup_key, \
                            paths: ['roles/%{role}.yaml', common.yaml]}]\n";
    let mut parts = data.splitn(3, |&byte| byte == 0);
    let mut next = || parts.next().unwrap_or_default();
    let project = project_with(&[
        ("hiera.yaml", CONFIG),
        ("manifests/site.pp", next()),
        ("modules/m/templates/t.epp", next()),
        ("modules/m/templates/t.erb", next()),
    ]);
    let code = Code::new(&project.hiera);
    let mut node = Node::new("db1.example.com");
    node.facts.insert("role".into(), "db".into());
    for others in [Others::Absent, Others::Unknown] {
        node.other_facts = others;
        let catalog = code.compile(&node);
        catalog.uses().for_each(|used| drop(used.resource.name()));
    }
    let _ = Analysis::of(&project, Proofs::Enough);
}

/// A small repository on disk, with some files replaced.
fn project_with(files: &[(&str, &[u8])]) -> Project {
    const FIXED: [(&str, &[u8]); 2] = [
        (
            "data/common.yaml",
            b"lookup_options: {users: {merge: deep}, token: {convert_to: Sensitive}}\n\
              token: ENC[PKCS7,AAAA]\nusers: {guest: 1}\nurl: \"//%{lookup('password')}@%{role}\"\n",
        ),
        ("data/roles/db.yaml", b"password: ENC[PKCS7,AAAA]\nusers: {admin: 'ENC[AAAA]'}\n"),
    ];
    thread_local! {
        static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap();
    }
    FOLDER.with(|folder| {
        for (name, bytes) in FIXED.iter().chain(files) {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        let overrides = Overrides {
            config: Some(folder.path().join("hiera.yaml")),
            ..Overrides::default()
        };
        Project::open(Some(folder.path()), &overrides).unwrap()
    })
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
            ("inventories", inventories),
            ("catalogs", catalogs),
            ("plugin_replies", plugin_replies),
            ("hierarchies", hierarchies),
            ("evaluator", evaluator),
        ];
        for (name, target) in targets {
            let seeds = crate::sys::fs::walk(
                &std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("fuzz/seeds")
                    .join(name),
            )
            .files;
            assert!(!seeds.is_empty(), "{name}");
            // No ordinary build compiles the targets.
            let file = format!("{}/fuzz/fuzz_targets/{name}.rs", env!("CARGO_MANIFEST_DIR"));
            let call = format!(" eyaml::fuzzing::{name}(data)");
            assert!(
                std::fs::read_to_string(file).unwrap().contains(&call),
                "{name}"
            );
            seeds
                .iter()
                .for_each(|seed| target(&std::fs::read(seed).unwrap()));
        }
    }
}
