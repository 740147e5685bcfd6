//! What holds for every command.

mod completion;
mod dependencies;
mod plugins;
mod recipes;
