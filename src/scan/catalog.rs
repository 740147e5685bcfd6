//! Names the resource and the parameter at some offsets of a catalog.
//!
//! A resource is a hash with a `type` and a `title` in a list under `resources`, as an agent caches
//! it, or under `resources.data`, as PuppetDB exports it.

use std::io::{self, Read};
use std::ops::Range;

use crate::base::limits;
use crate::base::source::Source;
use crate::yaml::{Document, Kind, NodeId};

/// None of these is masked yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Attribute {
    /// `File[/etc/app.conf]`.
    pub(super) resource: String,
    /// None in a field of Puppet's own, such as `tags`.
    pub(super) parameter: Option<String>,
}

/// Keeps a copy of what comes through a pipe, which can't be read twice, while it could be a catalog.
pub(super) struct Recording<R> {
    input: R,
    copy: Option<Vec<u8>>,
}

impl<R> Recording<R> {
    pub(super) fn new(input: R, is_on: bool) -> Self {
        let copy = is_on.then(Vec::new);
        Self { input, copy }
    }

    pub(super) fn into_copy(self) -> Option<Vec<u8>> {
        self.copy
    }
}

impl<R: Read> Read for Recording<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        if let Some(copy) = &mut self.copy {
            copy.extend(buffer.get(..length).unwrap_or_default());
            let is_text = !is_json(copy) && !copy.starts_with(b"---") && copy.len() > 1024;
            if is_text || copy.len() as u64 > limits::FILE_BYTES {
                self.copy = None;
            }
        }
        Ok(length)
    }
}

/// Whether a file that starts like this is worth reading whole.
pub(crate) fn may_be_catalog(head: &[u8]) -> bool {
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    is_json(head) && has("\"resources\"") || has("\nresources:") || has("\n  resources:")
}

/// An answer for each of the offsets, which come in order.
pub(crate) fn attributes(text: &[u8], offsets: &[usize]) -> Vec<Option<Attribute>> {
    let resources = if is_json(text) {
        Json::resources_at(text, offsets)
    } else {
        yaml_resources(text).unwrap_or_default()
    };
    let attribute = |at: &usize| {
        let before = resources.partition_point(|it| it.range.end <= *at);
        let resource = resources.get(before).filter(|it| it.range.contains(at))?;
        let field = resource.fields.iter().find(|(range, _)| range.contains(at));
        Some(Attribute {
            resource: resource.name.clone(),
            parameter: field.map(|(_, name)| name.clone()),
        })
    };
    offsets.iter().map(attribute).collect()
}

struct Resource {
    range: Range<usize>,
    name: String,
    /// The title and each parameter.
    fields: Vec<(Range<usize>, String)>,
}

fn is_json(text: &[u8]) -> bool {
    let text = text.strip_prefix(crate::base::source::BOM).unwrap_or(text);
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
}

fn yaml_resources(text: &[u8]) -> Option<Vec<Resource>> {
    let document = Document::read(&Source::new("", text.into())).ok()?;
    let pairs = |id: NodeId| match &document.node(id).kind {
        Kind::Map { pairs, .. } => pairs.as_slice(),
        _ => &[],
    };
    let field = |id: NodeId, name: &str| {
        let mut pairs = pairs(id).iter();
        Some(pairs.find(|it| document.text(it.key) == Some(name))?.value)
    };
    let range = |id: NodeId| document.node(id).span.range();
    let resource = |&id: &NodeId| {
        let (kind, title) = (field(id, "type")?, field(id, "title")?);
        let mut fields = vec![(range(title), "title".into())];
        for pair in field(id, "parameters").map(pairs).unwrap_or_default() {
            let name = document.text(pair.key).unwrap_or_default();
            fields.push((range(pair.value), name.into()));
        }
        Some(Resource {
            range: range(id),
            name: format!("{}[{}]", document.text(kind)?, document.text(title)?),
            fields,
        })
    };
    let list = document.items(field(document.root()?, "resources")?)?;
    Some(list.iter().filter_map(resource).collect())
}

/// Reads JSON for its structure alone. A real parser gives no offsets, and refuses the bytes that
/// a PSON catalog may hold.
struct Json<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Json<'a> {
    /// The resources that hold one of the offsets.
    fn resources_at(text: &'a [u8], mut offsets: &[usize]) -> Vec<Resource> {
        let mut json = Self { text, at: 0 };
        // The key that each open hash or list is under.
        let (mut open, mut key) = (Vec::<&[u8]>::new(), &b""[..]);
        let mut resources = Vec::new();
        while let Some(token) = json.token().filter(|_| open.len() < limits::DEPTH) {
            let is_in_resources = matches!(
                open[..],
                [.., b"\"resources\""] | [.., b"\"resources\"", b"\"data\""]
            );
            match token {
                b"{" if is_in_resources => {
                    let start = json.at;
                    json.skip_to_close(b'{', b'}');
                    let passed = |end| offsets.partition_point(|&at| at < end);
                    if passed(start) < passed(json.at) {
                        resources.extend(Self { text, at: start }.resource());
                    }
                    offsets = offsets.get(passed(json.at)..).unwrap_or_default();
                    if offsets.is_empty() {
                        break;
                    }
                }
                b"{" | b"[" => open.push(std::mem::take(&mut key)),
                b"}" | b"]" => (_, key) = (open.pop(), b""),
                text => key = text,
            }
        }
        resources
    }

    /// Starts after the opening brace.
    fn resource(mut self) -> Option<Resource> {
        let start = self.at;
        let (mut kind, mut title, mut fields) = (None, None, Vec::new());
        while let Some((name, range)) = self.member() {
            match name.as_str() {
                "type" => kind = self.string_in(range),
                "title" => {
                    title = self.string_in(range.clone());
                    fields.push((range, name));
                }
                "parameters" => {
                    let (text, at) = (self.text, range.start);
                    let mut inner = Self { text, at };
                    if inner.token() == Some(b"{") {
                        let members = std::iter::from_fn(|| inner.member());
                        fields.extend(members.map(|(name, range)| (range, name)));
                    }
                }
                _ => {}
            }
        }
        Some(Resource {
            range: start..self.at,
            name: format!("{}[{}]", kind?, title?),
            fields,
        })
    }

    /// The next key of a hash, and where its value is. None at the hash's end.
    fn member(&mut self) -> Option<(String, Range<usize>)> {
        let name = decode(self.token()?)?;
        let start = self.at;
        let value = self
            .text
            .get(start..)?
            .trim_ascii_start()
            .strip_prefix(b":")?;
        match value.trim_ascii_start() {
            [b'"', ..] => _ = self.token(),
            &[open @ (b'{' | b'['), ..] => {
                self.token();
                self.skip_to_close(open, if open == b'{' { b'}' } else { b']' });
            }
            _ => self.at += memchr::memchr2(b',', b'}', self.text.get(start..)?)?,
        }
        Some((name, start..self.at))
    }

    fn string_in(&self, range: Range<usize>) -> Option<String> {
        let text = self.text.get(range)?;
        decode(Self { text, at: 0 }.token()?)
    }

    /// Starts after an opening bracket. Most of a catalog passes through here, so it leaps from
    /// bracket to bracket, and counts the quotes between to know whether it is in a string.
    fn skip_to_close(&mut self, open: u8, close: u8) {
        let (mut depth, mut is_in_string) = (1usize, false);
        while depth > 0 {
            let rest = self.text.get(self.at..).unwrap_or_default();
            let stop = memchr::memchr2(open, close, rest).unwrap_or(rest.len());
            let (passed, rest) = rest.split_at(stop);
            is_in_string ^= has_odd_quotes(passed);
            self.at += stop + 1;
            match rest.first() {
                None => return,
                Some(_) if is_in_string => {}
                Some(&bracket) if bracket == open => depth += 1,
                Some(_) => depth -= 1,
            }
        }
    }

    /// The next bracket, or string with its quotes.
    fn token(&mut self) -> Option<&'a [u8]> {
        let is_start = |byte: &u8| matches!(byte, b'"' | b'{' | b'}' | b'[' | b']');
        let start = self.at + self.text.get(self.at..)?.iter().position(is_start)?;
        self.at = start + 1;
        while self.text.get(start) == Some(&b'"') {
            let stop = self.at + memchr::memchr2(b'"', b'\\', self.text.get(self.at..)?)?;
            if self.text.get(stop) == Some(&b'"') {
                self.at = stop + 1;
                break;
            }
            self.at = stop + 2;
        }
        self.text.get(start..self.at)
    }
}

/// Whether an odd number of quotes are not escaped.
fn has_odd_quotes(text: &[u8]) -> bool {
    const LANES: usize = 16;
    // With no branch, the compiler takes many bytes at once. Only `\\` needs them one by one.
    let (mut quotes, mut has_pairs) = ([0u8; LANES], [0u8; LANES]);
    let mut add = |bytes: &[u8; LANES + 1]| {
        for lane in 0..LANES {
            let (is_escaped, byte) = (bytes[lane] == b'\\', bytes[lane + 1]);
            quotes[lane] ^= u8::from((byte == b'"') & !is_escaped);
            has_pairs[lane] |= u8::from((byte == b'\\') & is_escaped);
        }
    };
    let mut rest = text;
    while let Some(bytes) = rest.first_chunk() {
        add(bytes);
        rest = &rest[LANES..];
    }
    let mut last = [0; _];
    last[..rest.len()].copy_from_slice(rest);
    add(&last);
    if has_pairs == [0; LANES] {
        let count = u128::from_le_bytes(quotes).count_ones() + u32::from(text.starts_with(b"\""));
        return count % 2 == 1;
    }
    let (mut bytes, mut is_odd) = (text.iter(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            _ => is_odd ^= *byte == b'"',
        }
    }
    is_odd
}

/// A string that is not UTF-8 is not shown: a secret in it could not be masked afterwards.
fn decode(token: &[u8]) -> Option<String> {
    let is_string = token.starts_with(b"\"");
    is_string.then(|| serde_json::from_slice(token).unwrap_or_else(|_| "?".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_escapes_in_strings_hide_no_resource() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["{", "}", "\"", "\\", "\n", "plain text"];
        for _ in 0..500 {
            let noise =
                String::from_iter((0..random.usize(..12)).map(|_| pieces[random.usize(..6)]));
            let file = |title, content: &str| serde_json::json!({"type": "File", "title": title, "parameters": {"content": content}});
            let text = serde_json::json!({"resources": [file("a", &noise), file("b", "secret")]})
                .to_string();
            let found = attributes(text.as_bytes(), &[text.find("secret").unwrap()]);
            assert_eq!(found[0].as_ref().unwrap().resource, "File[b]", "{text}");
        }
    }
}
