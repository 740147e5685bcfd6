//! What the first release promised, and the files that it made.
