//! Secrets across git revisions: diff, merge and leak.
