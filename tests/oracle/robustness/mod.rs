//! What holds for every command.

mod completion;
