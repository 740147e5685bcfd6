//! Which node gets which secret, with honest facts.
