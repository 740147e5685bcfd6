//! Who controls each level, and what a lying node obtains.

mod cases;
mod generated;
mod lies;
mod oracle;
mod unmodelled;
