//! Which secrets a node can obtain by lying, and what else is wrong in a control repo.
