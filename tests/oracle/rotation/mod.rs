//! An operator's commands.

mod estate;
mod recrypt;
mod rotate;
mod runbook;
mod sequences;
