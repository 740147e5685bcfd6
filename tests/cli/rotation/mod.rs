//! An operator's commands.

mod advice;
mod interruption;
mod left_out;
mod levels;
mod outside;
mod recrypt;
mod rotate;
mod server;
mod snapshots;
mod verify;
