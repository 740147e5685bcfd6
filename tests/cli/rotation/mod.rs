//! An operator's commands.

mod advice;
mod interruption;
mod levels;
mod recrypt;
mod rotate;
mod server;
mod snapshots;
mod verify;
