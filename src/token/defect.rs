//! What is wrong with a file's secrets, as far as one can tell with no key.

use super::{Damage, FlawKind, Place, SecretFile, marker};
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::source::{Source, Span};
use crate::sys::fs;
use crate::yaml::Kind;

const SHORTEST_MARKER: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DefectKind {
    /// It was ciphertext, and no key can open it now.
    Broken,
    /// A token inside a `!!binary` value, which can't be replaced in place.
    Hidden,
    /// `ENC[PKCS7,...]` as an example writes it. No secret is in it.
    Placeholder,
    /// `DEC::PKCS7[secret]!`, saved in clear.
    Marker,
    /// The first line that a merge conflict left.
    Conflict,
}

#[derive(Clone, Debug)]
pub(crate) struct Defect {
    pub(crate) kind: DefectKind,
    pub(crate) span: Span,
    pub(crate) at: Location,
}

impl From<&Defect> for Diagnostic {
    fn from(defect: &Defect) -> Self {
        let (message, help) = match defect.kind {
            DefectKind::Broken => (
                "the token is damaged, and Puppet delivers it as it stands",
                "restore it from git, or set the value again",
            ),
            DefectKind::Hidden => (
                "a token is hidden inside a !!binary value",
                "write the token itself as the value",
            ),
            DefectKind::Placeholder => (
                "a placeholder, which Puppet would deliver as it stands",
                "store the real value with `eyaml set`, or remove the key",
            ),
            DefectKind::Marker => (
                "a DEC marker holds a secret in clear",
                "encrypt it with `eyaml edit`, and change the secret if it was ever pushed",
            ),
            DefectKind::Conflict => (
                "a merge conflict marker is still in the file",
                "resolve the conflict with `eyaml edit`, and delete all of its marker lines",
            ),
        };
        Self::new(message).at(defect.at.clone()).help(help)
    }
}

/// Every defect outside the file's comments, in the order of the text.
pub(crate) fn defects(source: &Source, file: &SecretFile) -> Vec<Defect> {
    let live = file.flaws.iter().filter(|it| it.place != Place::Comment);
    let flaws = live.filter_map(|flaw| {
        let kind = match flaw.kind {
            FlawKind::Damaged(Damage::Broken) => DefectKind::Broken,
            FlawKind::Hidden(_) => DefectKind::Hidden,
            _ if has_known_tag(source.slice(flaw.span)) => DefectKind::Placeholder,
            // Another tool's format, or prose.
            FlawKind::Damaged(Damage::Placeholder) => return None,
        };
        let (span, at) = (flaw.span, flaw.location(source));
        Some(Defect { kind, span, at })
    });
    let markers = marker::stored(source)
        .into_iter()
        .map(|at| in_text(source, DefectKind::Marker, Span::new(at, at + "DEC".len())));
    let mut all = Vec::from_iter(flaws.chain(markers).chain(conflict(source, file)));
    all.sort_by_key(|defect| defect.span);
    all
}

/// The file's first conflict marker, if it has one.
pub(crate) fn conflict(source: &Source, file: &SecretFile) -> Option<Defect> {
    // Alone, `=======` may underline a heading, or be a line of a quoted string.
    let is_hash = file.document.as_ref().is_ok_and(|document| {
        let root = document.root().map(|root| &document.node(root).kind);
        matches!(root, Some(Kind::Map { .. }))
    });
    let is_broken_data = !is_hash && (fs::is_yaml(source.path()) || fs::is_json(source.path()));
    let text = source.bytes();
    let line_starts = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
    let start = std::iter::once(source.text_start())
        .chain(line_starts)
        .find(
            |&start| match marker_sign(text.get(start..).unwrap_or_default()) {
                Some(b'=' | b'|') => is_broken_data,
                sign => sign.is_some(),
            },
        )?;
    Some(in_text(
        source,
        DefectKind::Conflict,
        Span::new(start, start + SHORTEST_MARKER),
    ))
}

/// git writes seven of one sign, or more if it is told to, and then perhaps a label.
fn marker_sign(line: &[u8]) -> Option<u8> {
    let sign = *line.first().filter(|sign| b"<=|>".contains(sign))?;
    let length = line.iter().take_while(|&&byte| byte == sign).count();
    let is_marker =
        length >= SHORTEST_MARKER && line.get(length).is_none_or(u8::is_ascii_whitespace);
    is_marker.then_some(sign)
}

fn in_text(source: &Source, kind: DefectKind, span: Span) -> Defect {
    let at = Location::new(source, span, &Place::Text);
    Defect { kind, span, at }
}

/// Whether damaged text starts with the tag of a method that we have.
fn has_known_tag(text: &[u8]) -> bool {
    let starts_with = |head: &str| {
        text.get(..head.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(head.as_bytes()))
    };
    starts_with("ENC[PKCS7") || starts_with("ENC[GPG")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(name: &str, text: &str) -> Vec<(DefectKind, usize)> {
        let source = Source::new(name, text.into());
        let all = defects(&source, &SecretFile::of(&source));
        all.iter().map(|it| (it.kind, it.at.line)).collect()
    }

    #[test]
    fn each_kind_is_found_outside_comments() {
        let text = "# ENC[PKCS7,MII*B]\na: ENC[PKCS7,MII*B]\nb: ENC[PKCS7,...]\n\
                    c: ENC[AES,data:x]\nd: DEC::PKCS7[x]!\ne: !!binary RU5DW0FBQUFd\n";
        let expected = [
            (DefectKind::Broken, 2),
            (DefectKind::Placeholder, 3),
            (DefectKind::Marker, 5),
            (DefectKind::Hidden, 6),
        ];
        assert_eq!(found("a.eyaml", text), expected);
    }

    #[test]
    fn a_conflict_is_told_from_a_heading() {
        let at_line_2 = [(DefectKind::Conflict, 2)];
        assert_eq!(found("a.eyaml", "a: 1\n=======\nb: 2\n"), at_line_2);
        assert_eq!(found("a.eyaml", "a: 'x\n<<<<<<< HEAD\n y'\n"), at_line_2);
        assert_eq!(found("a.txt", "a\r\n>>>>>>>>>\r\n"), at_line_2);
        assert_eq!(found("a.md", "Secrets\n=======\n"), []);
        assert_eq!(found("a.eyaml", "a: |\n  <<<<<<< HEAD\n  =======\n"), []);
    }
}
