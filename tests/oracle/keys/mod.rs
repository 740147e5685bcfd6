//! Which key serves a file, and the methods.

mod gpg;
