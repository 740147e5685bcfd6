//! Who controls each level and what a lying node obtains, checked against real Puppet.

mod cases;
mod control_repo;
mod generated;
mod limits;
mod oracle;
mod tools;
