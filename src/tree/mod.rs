//! Files to read: the disk, or a commit.
