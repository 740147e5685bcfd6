//! hiera-eyaml's plugins, served by one Ruby process.
