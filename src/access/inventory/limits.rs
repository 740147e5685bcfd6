//! Bounds on an inventory.

/// The size of an inventory that is one file, such as PuppetDB's export.
pub(super) const INVENTORY_BYTES: u64 = 512 * 1024 * 1024;

/// Nodes in an inventory.
pub(super) const INVENTORY_NODES: usize = 200_000;
