//! Exposures as the reports show them.

use rayon::prelude::*;

use crate::access::{Exposure, Status};
use crate::audit::Project;
use crate::audit::baseline::Baseline;
use crate::hiera::SecretRef;

#[derive(Clone, Copy)]
pub(super) struct Exposed<'r> {
    pub(super) exposure: &'r Exposure,
    /// None without a base revision.
    pub(super) is_new: Option<bool>,
}

/// A secret, with all the ways to it.
pub(super) struct ExposedSecret<'r> {
    /// The plainest: delivered if any is, and then the one with the fewest demands.
    pub(super) example: &'r Exposure,
    pub(super) ways: usize,
    pub(super) is_new: bool,
}

pub(super) fn marked<'r>(
    repo: &Project,
    all: &'r [Exposure],
    baseline: Option<&Baseline>,
) -> Vec<Exposed<'r>> {
    let mark = |exposure| Exposed {
        exposure,
        is_new: baseline.map(|it| it.is_new_exposure(repo, exposure)),
    };
    all.par_iter().map(mark).collect()
}

/// Each secret once. If some ways to it are new, the example is one of those.
pub(super) fn by_secret<'r>(sorted: &[Exposed<'r>]) -> impl Iterator<Item = ExposedSecret<'r>> {
    let groups = sorted.chunk_by(|a, b| a.exposure.secret == b.exposure.secret);
    groups.filter_map(|ways| {
        let plainest = ways.iter().min_by_key(|it| {
            let Exposure {
                status, proof, via, ..
            } = it.exposure;
            (
                it.is_new != Some(true),
                *status != Status::Delivered,
                !proof.is_any_node(),
                *via,
            )
        })?;
        Some(ExposedSecret {
            example: plainest.exposure,
            ways: ways.len(),
            is_new: plainest.is_new == Some(true),
        })
    })
}

pub(super) fn place_of(secret: &SecretRef) -> String {
    format!("{}:{}", secret.file.name(), secret.line())
}
