//! An operator's commands.

mod recrypt;
mod rotate;
mod runbook;
