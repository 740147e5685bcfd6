//! Writes a token over several lines: anew, or the way an old one was written.

use super::unit::{Unit, units};
use super::{Ciphertext, Token};
use crate::base::source::Span;

/// Where hiera-eyaml cuts the lines of a block.
const BLOCK_WIDTH: usize = 60;

/// The token in block form, with `separator` between its lines.
pub(crate) fn wrap(ciphertext: &Ciphertext, separator: &[u8]) -> Vec<u8> {
    let line = ciphertext.to_string();
    Vec::from_iter(line.as_bytes().chunks(BLOCK_WIDTH)).join(separator)
}

impl Token {
    /// Another ciphertext in this token's spelling: the same tag, line width, indentation
    /// and line endings, so that YAML and Puppet treat it as they treated the old one.
    pub(crate) fn respell(&self, text: &[u8], new: &Ciphertext) -> Vec<u8> {
        let old_head = Span::new(self.span.start, self.body).of(text);
        // With no tag, a value is the server's default method's. That is PKCS7 if the old value
        // is an envelope, whose base64 starts with `M`.
        let is_method_known = old_head.ends_with(b",")
            || Span::new(self.body, self.span.end)
                .of(text)
                .trim_ascii_start()
                .starts_with(b"M");
        let mut out = if new.method == self.method && is_method_known {
            old_head.to_vec()
        } else {
            new.head().into_bytes()
        };
        let head = out.len();
        let characters = new.body() + "]";
        let mut rest = characters.as_bytes();
        let mut put = |run: usize, gap: &[u8]| {
            let cut = rest
                .split_at_checked(run)
                .filter(|(_, after)| !after.is_empty());
            if let Some((line, after)) = cut {
                out.extend_from_slice(line);
                out.extend_from_slice(gap);
                rest = after;
            }
            cut.is_some()
        };

        let body = Span::new(self.body, self.span.end).of(text);
        let (runs, last_run) = runs(body);
        if runs.iter().all(|&(run, gap)| put(run, gap))
            && let [(first_run, _), later @ ..] = &runs[..]
            && let Some((_, gap)) = runs.iter().rfind(|(_, gap)| ends_a_line(gap))
        {
            let width = later.iter().map(|&(run, _)| run).max();
            let width = width.unwrap_or(head + first_run).max(1);
            while last_run <= width && put(width, gap) {}
        }
        out.extend_from_slice(rest);

        // With fewer lines, what follows the token must not move into a comment, or out of one.
        if let Some((is_comment, gap)) = last_line(body)
            && last_line(&out[head..]).is_none_or(|(is_now, _)| is_now != is_comment)
        {
            out.splice(out.len() - 1..out.len() - 1, gap);
        }
        out
    }
}

/// The gap that starts a wrapped token's last line, and whether that line is a comment.
fn last_line(body: &[u8]) -> Option<(bool, Vec<u8>)> {
    memchr::memchr2(b'\n', b'\r', body)?;
    let (_, gap) = runs(body)
        .0
        .into_iter()
        .rfind(|(_, gap)| ends_a_line(gap))?;
    Some((gap.contains(&b'#'), gap.to_vec()))
}

fn ends_a_line(gap: &[u8]) -> bool {
    gap.contains(&b'\n') || gap.contains(&b'\r')
}

/// The length of each run of characters with the gap after it, and of the last run.
fn runs(body: &[u8]) -> (Vec<(usize, &[u8])>, usize) {
    let (mut runs, mut run, mut gap_start) = (Vec::new(), 0, None);
    for (unit, span) in units(body) {
        if matches!(unit, Unit::Gap | Unit::Join | Unit::Character(b'#')) {
            gap_start.get_or_insert(span.start);
            continue;
        }
        if let Some(start) = gap_start.take() {
            runs.push((std::mem::take(&mut run), &body[start..span.start]));
        }
        run += 1;
    }
    (runs, run)
}

#[cfg(test)]
mod tests {
    use super::super::{Tag, scan};
    use super::*;

    fn respelt(old: &str, length: usize) -> String {
        let new = Ciphertext::new(Tag::Pkcs7, vec![0; length / 4 * 3]);
        let token = &scan(old.as_bytes()).tokens[0];
        String::from_utf8(token.respell(old.as_bytes(), &new)).unwrap()
    }

    #[test]
    fn the_layout_survives_a_change_of_length() {
        let old = "ENC[pkcs7,BB\r\n  BBBBBBBB\r\n  BB]";
        assert_eq!(respelt(old, 4), "ENC[pkcs7,AA\r\n  AA]");
        assert_eq!(
            respelt(old, 20),
            "ENC[pkcs7,AA\r\n  AAAAAAAA\r\n  AAAAAAAA\r\n  AA]"
        );
        assert_eq!(respelt("ENC[PKCS7, BB]", 8), "ENC[PKCS7, AAAAAAAA]");
        assert_eq!(respelt("ENC[PKCS7,BBBBBBBB\n BB]", 4), "ENC[PKCS7,AAAA\n ]");
        assert_eq!(respelt("ENC[MIIB]", 4), "ENC[AAAA]");
        assert_eq!(respelt("ENC[014b]", 4), "ENC[PKCS7,AAAA]");
        assert_eq!(respelt("ENC[GPG,BBBB]", 4), "ENC[PKCS7,AAAA]");
    }
}
