//! `eyaml scan` and `eyaml list`.
