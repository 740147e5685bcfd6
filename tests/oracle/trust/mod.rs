//! Who controls each level, and what a lying node obtains.

mod cases;
mod generated;
mod oracle;
mod unmodelled;
