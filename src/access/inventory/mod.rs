//! The nodes of a real estate: their certificates, facts and classification.
