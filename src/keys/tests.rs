//! The key map, on small repositories. The pairs are those of `testkeys/`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::*;
use crate::base::console::Silent;
use crate::base::secret::Plaintext;
use crate::token::Tag;

/// hiera-eyaml's own certificates, which have no name.
const A: &str = "eyaml5";
const B: &str = "eyaml3";
/// One that each value names.
const NAMED: &str = "openssl-req";

const USUAL: &str = "keys/public_key.pkcs7.pem";

fn test_key(pair: &str, half: Half) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testkeys");
    folder.join(pair).join(half.file_name())
}

fn keys(options: Options) -> Keys {
    Keys::new(options, Projects::default(), Arc::new(Silent))
}

fn public(pair: &str) -> PublicKey {
    let source = KeySource::File(test_key(pair, Half::Public));
    keys(Options::default()).load_public(&source).unwrap()
}

struct Repo(tempfile::TempDir);

impl Repo {
    /// Each level is a path, and the server's folder for its pair.
    fn new(levels: &[(&str, &str)]) -> Self {
        let repo = Self(tempfile::tempdir().unwrap());
        let mut config = "version: 5\nhierarchy:\n".to_owned();
        for (path, folder) in levels {
            config += &format!(
                "- {{name: '{path}', path: '{path}', lookup_key: eyaml_lookup_key, options: {{\
                 pkcs7_private_key: '{folder}/private_key.pkcs7.pem', \
                 pkcs7_public_key: '{folder}/public_key.pkcs7.pem'}}}}\n"
            );
        }
        repo.with("hiera.yaml", config).with("data/.keep", "")
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    fn with_key(self, name: &str, pair: &str) -> Self {
        self.with(name, public(pair).stored())
    }

    fn with_value(self, file: &str, pair: &str) -> Self {
        let token = public(pair).seal(&Plaintext::default()).unwrap();
        self.with(&format!("data/{file}"), format!("a: {token}\n"))
    }

    fn keys_for(&self, file: &str, options: Options) -> FileKeys {
        keys(options).for_file(&self.0.path().join("data").join(file))
    }

    fn key_of(&self, file: &str) -> Result<&'static str, ErrorKind> {
        pair_of(&self.keys_for(file, Options::default()))
    }
}

fn pair_of(keys: &FileKeys) -> Result<&'static str, ErrorKind> {
    let found = keys.public_key().map_err(|error| error.kind)?.fingerprint();
    let mut pairs = [A, B, NAMED].into_iter();
    Ok(pairs.find(|it| public(it).fingerprint() == found).unwrap())
}

fn naming(pair: &str, origin: Origin) -> Options {
    let value = KeySource::File(test_key(pair, Half::Public));
    Options {
        public: Some(Setting { value, origin }),
        ..Options::default()
    }
}

fn two_keys() -> Repo {
    Repo::new(&[("prod.eyaml", "/no/prod"), ("dev.eyaml", "/no/dev")])
}

#[test]
fn one_key_may_be_in_the_usual_place() {
    let repo = Repo::new(&[("a.eyaml", "/no/key"), ("b.eyaml", "/no/key")]);
    assert_eq!(repo.key_of("a.eyaml"), Err(ErrorKind::NoKey));
    let repo = repo.with_key(USUAL, A);
    for file in ["a.eyaml", "b.eyaml", "unread.eyaml"] {
        assert_eq!(repo.key_of(file), Ok(A));
    }
}

#[test]
fn a_key_that_could_be_another_levels_is_refused() {
    let repo = two_keys().with_key(USUAL, A);
    for file in ["prod.eyaml", "dev.eyaml", "unread.eyaml"] {
        assert_eq!(repo.key_of(file), Err(ErrorKind::NoKey));
    }
    let repo = repo.with_key("keys/dev/public_key.pkcs7.pem", A);
    assert_eq!(repo.key_of("prod.eyaml"), Err(ErrorKind::NoKey));
    let repo = repo.with_key("keys/dev/public_key.pkcs7.pem", B);
    assert_eq!(repo.key_of("prod.eyaml"), Ok(A));
    assert_eq!(repo.key_of("dev.eyaml"), Ok(B));
}

#[test]
fn a_copy_that_two_levels_could_mean_is_neither_ones() {
    let repo = Repo::new(&[("a.eyaml", "/no/a/pki"), ("b.eyaml", "/no/b/pki")]);
    let repo = repo.with_key("keys/pki/public_key.pkcs7.pem", A);
    assert_eq!(repo.key_of("a.eyaml"), Err(ErrorKind::NoKey));
    let repo = repo.with_key("keys/b/pki/public_key.pkcs7.pem", A);
    assert_eq!(repo.key_of("a.eyaml"), Err(ErrorKind::NoKey));
    let repo = repo.with_key("keys/b/pki/public_key.pkcs7.pem", B);
    assert_eq!(repo.key_of("a.eyaml"), Ok(A));
}

#[test]
fn the_values_in_a_file_settle_a_doubt_only_if_they_name_their_key() {
    let repo = two_keys()
        .with_key(USUAL, NAMED)
        .with_value("dev.eyaml", NAMED);
    let repo = repo.with_value("prod.eyaml", B);
    assert_eq!(repo.key_of("dev.eyaml"), Ok(NAMED));
    assert_eq!(repo.key_of("prod.eyaml"), Err(ErrorKind::NoKey));
    assert_eq!(
        repo.with_key(USUAL, B).key_of("prod.eyaml"),
        Err(ErrorKind::NoKey)
    );
}

#[test]
fn a_variable_in_a_key_path_takes_its_value_from_the_files_name() {
    let tier = "%{trusted.extensions.pp_environment}";
    let repo = Repo::new(&[(&format!("tiers/{tier}.eyaml"), &format!("/no/{tier}"))])
        .with_key("keys/prod/public_key.pkcs7.pem", A)
        .with_key("keys/tiers/public_key.pkcs7.pem", B)
        .with_key(USUAL, B);
    assert_eq!(repo.key_of("tiers/prod.eyaml"), Ok(A));
    assert_eq!(repo.key_of("tiers/dev.eyaml"), Err(ErrorKind::NoKey));
}

#[test]
fn levels_that_could_both_read_a_file_must_agree() {
    let repo = Repo::new(&[
        ("%{trusted.certname}.eyaml", "/no/a"),
        ("%{role}.eyaml", "/no/b"),
    ])
    .with_key("keys/a/public_key.pkcs7.pem", A)
    .with_key("keys/b/public_key.pkcs7.pem", B);
    assert_eq!(repo.key_of("web.eyaml"), Err(ErrorKind::NoKey));
    assert_eq!(
        repo.with_key("keys/b/public_key.pkcs7.pem", A)
            .key_of("web.eyaml"),
        Ok(A)
    );
}

#[test]
fn an_entry_of_the_key_map_beats_every_guess() {
    let map = "keys:\n- {files: 'data/*.eyaml', public_key: 'pki/$1.pem'}\n";
    let repo = two_keys()
        .with(".eyaml/repo.yaml", map)
        .with_key("keys/prod/public_key.pkcs7.pem", A)
        .with_key("keys/dev/public_key.pkcs7.pem", A)
        .with_key("pki/prod.pem", B);
    assert_eq!(repo.key_of("prod.eyaml"), Ok(B));
    assert_eq!(repo.key_of("dev.eyaml"), Err(ErrorKind::UnusableKey));
    let misspelt = repo.with(".eyaml/repo.yaml", map.replace("files", "file"));
    assert_eq!(misspelt.key_of("prod.eyaml"), Err(ErrorKind::UnusableKey));
}

#[test]
fn a_config_gives_way_to_the_repository_and_a_flag_does_not() {
    let repo = Repo::new(&[("a.eyaml", "/no/key")]).with_key(USUAL, A);
    let with = |origin| repo.keys_for("a.eyaml", naming(B, origin));
    let config = || Origin::User("config.yaml".into());
    assert_eq!(pair_of(&with(config())), Ok(A));
    assert_eq!(pair_of(&with(config()).obeying_config()), Ok(B));
    assert_eq!(pair_of(&with(Origin::Flag)), Ok(B));
}

#[test]
fn a_config_cannot_supply_another_levels_key() {
    let repo = two_keys().with_key("keys/dev/public_key.pkcs7.pem", B);
    let with = |pair| repo.keys_for("prod.eyaml", naming(pair, Origin::User("c".into())));
    assert_eq!(pair_of(&with(A)), Ok(A));
    assert_eq!(pair_of(&with(B)), Err(ErrorKind::NoKey));
}

#[test]
fn reloading_sees_a_rotation() {
    let repo = Repo::new(&[("a.eyaml", "/no/key")]).with_key(USUAL, A);
    let keys = repo.keys_for("a.eyaml", Options::default());
    let before = keys.readers(&Tag::Pkcs7).unwrap();
    let _repo = repo.with_key(USUAL, B);
    assert_eq!(keys.readers(&Tag::Pkcs7).unwrap(), before);
    assert_eq!(pair_of(&keys.reloaded()), Ok(B));
}

#[test]
fn a_batch_keeps_its_order_and_says_which_key_opened_each_value() {
    let named = |pair| Setting::flag(KeySource::File(test_key(pair, Half::Private)));
    let options = Options {
        private: vec![named(A), named(B)],
        ..Options::default()
    };
    let seal = |pair: &str| public(pair).seal(&pair.as_bytes().into()).unwrap();
    let mut plugins = seal(A);
    plugins.method = "kms".into();
    let values = [seal(B), plugins, seal(NAMED), seal(A)];
    let results = keys(options).for_value().open_all(&values.each_ref());
    let results = results.iter().map(|result| match result {
        Ok(opened) => Ok((opened.plaintext.expose(), opened.key.unwrap())),
        Err(error) => Err(error.kind),
    });
    let by = |pair: &'static str| Ok((pair.as_bytes(), public(pair).fingerprint()));
    let expected = [
        by(B),
        Err(ErrorKind::UnknownMethod),
        Err(ErrorKind::WrongKey),
        by(A),
    ];
    assert_eq!(Vec::from_iter(results), expected);
}
