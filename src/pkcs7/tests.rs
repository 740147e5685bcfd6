use super::*;

fn pair() -> (PrivateKey, PublicKey) {
    let pair = Recipe::new(1024, None, None).unwrap().generate().unwrap();
    (
        PrivateKey::parse(pair.private.expose(), || None).unwrap(),
        PublicKey::parse(&pair.certificate).unwrap(),
    )
}

fn sealed(key: &PublicKey, bytes: &[u8]) -> Envelope {
    Envelope::parse(&key.seal(&bytes.into()).unwrap()).unwrap()
}

#[test]
fn every_length_round_a_block_comes_back() {
    let (private, public) = pair();
    assert_eq!(private.fingerprint(), public.fingerprint());
    for length in 0..=33 {
        let secret = vec![b'\n'; length];
        let opened = private.decrypt(&sealed(&public, &secret)).unwrap();
        assert_eq!(opened.expose(), secret);
    }
}

/// OpenSSL's own call would give noise for about four of these.
#[test]
fn a_wrong_key_never_opens_a_value() {
    let ((_, public), (other, _)) = (pair(), pair());
    for _ in 0..1000 {
        assert_eq!(
            other.decrypt(&sealed(&public, b"x")),
            Err(OpenError::WrongKey)
        );
    }
}

#[test]
fn a_number_past_the_modulus_is_a_wrong_key_and_no_failure_of_openssl() {
    let (private, public) = pair();
    let mut envelope = sealed(&public, b"x");
    envelope.recipients[0].wrapped_key.fill(0xFF);
    assert_eq!(private.decrypt(&envelope), Err(OpenError::WrongKey));
}

#[test]
fn damaged_content_is_not_a_wrong_key() {
    let (private, public) = pair();
    let mut envelope = sealed(&public, b"x");
    // In CBC this changes the last byte of the padding.
    envelope.iv[15] ^= 0x80;
    assert!(matches!(
        private.decrypt(&envelope),
        Err(OpenError::Malformed(_))
    ));
}

#[test]
fn no_part_of_an_envelope_parses() {
    let whole = pair().1.seal(&b"x"[..].into()).unwrap();
    for length in 0..whole.len() {
        assert!(Envelope::parse(&whole[..length]).is_err());
    }
}

#[test]
fn only_a_certificate_with_a_name_can_claim_a_value() {
    let ((private, public), (_, other)) = (pair(), pair());
    let envelope = sealed(&public, b"x");
    assert_eq!(public.addressing(&envelope), Addressing::ThisKey);
    assert_eq!(public.place_in(&envelope), Some(0));
    assert_eq!(other.addressing(&envelope), Addressing::AnotherKey);
    let bare = private.public_half().unwrap();
    assert_eq!(bare.addressing(&envelope), Addressing::Unknowable);
    assert_eq!(bare.place_in(&envelope), None);
}

#[test]
fn swapped_halves_are_named() {
    let pair = Recipe::new(1024, None, None).unwrap().generate().unwrap();
    let as_private = PrivateKey::parse(&pair.certificate, || None);
    assert_eq!(as_private.err(), Some(KeyError::PublicAsPrivate));
    let as_public = PublicKey::parse(pair.private.expose());
    assert_eq!(as_public.err(), Some(KeyError::PrivateAsPublic));
}
