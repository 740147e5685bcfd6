//! The report for scripts.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::exposures::Exposed;
use super::findings::FindingRow;
use super::levels::LevelRow;
use super::verdict::UndecidedRow;
use super::{Base, Report, Summary};
use crate::access::{BlastRadius, Exposure, Status, Via};
use crate::base::printable::is_unprintable;
use crate::hiera::SecretRef;
use crate::token::Tag;

#[derive(Serialize)]
struct Json<'r> {
    schema_version: u32,
    summary: &'r Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<&'r Base>,
    levels: &'r [LevelRow],
    secrets: Vec<SecretRow<'r>>,
    exposures: Vec<ExposureRow<'r>>,
    undecided: &'r [UndecidedRow],
    findings: &'r [FindingRow],
    ignored: &'r [FindingRow],
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<NodeRow<'r>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_read: Vec<String>,
}

#[derive(Serialize)]
struct SecretRow<'r> {
    file: &'r str,
    line: usize,
    /// None in a file that is not valid YAML.
    key: Option<String>,
    #[serde(serialize_with = "as_text")]
    method: &'r Tag,
}

#[derive(Serialize)]
struct ExposureRow<'r> {
    file: &'r str,
    line: usize,
    key: String,
    level: &'r str,
    via: Via,
    status: Status,
    node: Option<&'r str>,
    facts: Option<&'r serde_json::Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    extensions: &'r BTreeMap<String, String>,
    replay: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<bool>,
}

#[derive(Serialize)]
struct NodeRow<'r> {
    certname: &'r str,
    by_certificate: Vec<SecretRow<'r>>,
    by_lying: Vec<ExposureRow<'r>>,
    caveats: &'r [String],
}

/// The facts of each proof, by its address. One proof serves many exposures.
struct Facts(HashMap<usize, serde_json::Value>);

impl Facts {
    fn new<'e>(exposures: impl Iterator<Item = &'e Exposure>) -> Self {
        let proofs = HashMap::<_, _>::from_iter(exposures.map(|it| (Self::address(it), &it.proof)));
        let facts = proofs
            .into_par_iter()
            .map(|(address, proof)| (address, proof.facts_json()));
        Self(facts.collect())
    }

    fn of(&self, exposure: &Exposure) -> Option<&serde_json::Value> {
        self.0.get(&Self::address(exposure))
    }

    fn address(exposure: &Exposure) -> usize {
        Arc::as_ptr(&exposure.proof).addr()
    }
}

impl Report<'_> {
    pub(crate) fn json(&self) -> serde_json::Result<Vec<u8>> {
        /// A little more than a secret and an exposure take, so that the text is not moved.
        const ROW_BYTES: usize = 512;
        let of_node = self.node.iter().flat_map(|node| &node.by_lying);
        let facts = &Facts::new(self.analysis.exposures.iter().chain(of_node));
        let exposures = self.exposures.par_iter();
        let json = Json {
            schema_version: 1,
            summary: &self.summary,
            base: self.base.as_ref(),
            levels: &self.levels,
            secrets: self.repo.secrets().par_iter().map(SecretRow::new).collect(),
            exposures: exposures.map(|it| self.exposure_row(*it, facts)).collect(),
            undecided: &self.undecided,
            findings: &self.findings,
            ignored: &self.ignored,
            node: self.node.as_ref().map(|node| self.node_row(node, facts)),
            not_read: self
                .not_read()
                .into_iter()
                .chain(self.unsearched.clone())
                .collect(),
        };
        let rows = json.exposures.len() + json.secrets.len() / 2;
        pretty(&json, rows.saturating_mul(ROW_BYTES))
    }

    fn exposure_row<'r>(
        &'r self,
        Exposed { exposure, is_new }: Exposed<'r>,
        facts: &'r Facts,
    ) -> ExposureRow<'r> {
        let (secret, proof) = (&exposure.secret, &exposure.proof);
        ExposureRow {
            file: secret.file.name(),
            line: secret.line(),
            key: secret.key_text(),
            level: self.level_name(exposure.level),
            via: exposure.via,
            status: exposure.status,
            node: proof.certname.as_deref(),
            facts: facts.of(exposure),
            extensions: &proof.extensions,
            replay: self.analysis.replay(exposure),
            new: is_new,
        }
    }

    fn node_row<'r>(&'r self, node: &'r BlastRadius, facts: &'r Facts) -> NodeRow<'r> {
        let is_new = None;
        let by_lying = node
            .by_lying
            .iter()
            .map(|exposure| Exposed { exposure, is_new });
        NodeRow {
            certname: &node.certname,
            by_certificate: Vec::from_iter(
                node.by_certificate
                    .iter()
                    .map(|it| SecretRow::new(&it.secret)),
            ),
            by_lying: by_lying.map(|it| self.exposure_row(it, facts)).collect(),
            caveats: &node.caveats,
        }
    }
}

impl<'r> SecretRow<'r> {
    fn new(secret: &'r SecretRef) -> Self {
        Self {
            file: secret.file.name(),
            line: secret.line(),
            key: secret.key().map(ToString::to_string),
            method: &secret.secret().token.method,
        }
    }
}

pub(super) fn as_text<S: Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}

/// JSON that is safe on a terminal too: serde leaves some control characters as they are.
pub(super) fn pretty(value: &impl Serialize, capacity: usize) -> serde_json::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(capacity);
    serde_json::to_writer_pretty(&mut bytes, value)?;
    bytes.push(b'\n');
    // Every such character starts with one of these bytes.
    if memchr::memchr3(0x7F, 0xC2, 0xE2, &bytes).is_none() {
        return Ok(bytes);
    }
    let mut escaped = String::with_capacity(bytes.len());
    for c in String::from_utf8_lossy(&bytes).chars() {
        match c != '\n' && is_unprintable(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    Ok(escaped.into())
}
