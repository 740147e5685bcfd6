//! An operator's commands.

mod advice;
mod interruption;
mod levels;
mod outside;
mod recrypt;
mod rotate;
mod server;
mod snapshots;
mod verify;
