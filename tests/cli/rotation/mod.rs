//! An operator's commands.

mod interruption;
mod recrypt;
mod rotate;
mod snapshots;
mod verify;
