//! Which key serves a file, and the methods.

mod first_day;
mod gpg;
