//! Bounds on the nodes that the audit compiles when it has no inventory.

/// Per-node files with the same keys. More would only repeat the same findings.
pub(super) const ALIKE_NODES: usize = 20;

/// All the implied nodes together.
pub(super) const IMPLIED_NODES: usize = 400;
