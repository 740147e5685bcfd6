//! Hiera as Puppet runs it: configuration, interpolation, data files and lookups.
