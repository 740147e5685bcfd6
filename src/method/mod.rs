//! What every encryption method can do.
