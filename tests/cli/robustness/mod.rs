//! What holds for every command.

mod architecture;
mod help;
mod limits;
mod odd_files;
mod packaging;
mod secrecy;
