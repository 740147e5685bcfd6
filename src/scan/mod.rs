//! Finds the repository's secrets in catalogs, reports and logs.
