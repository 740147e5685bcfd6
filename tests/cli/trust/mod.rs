//! Who controls each level, and what a lying node obtains.

mod limits;
mod tools;
