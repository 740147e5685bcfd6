//! The variables that Puppet defines before any fact can.

use super::term::Term;
use crate::base::value::Value;

/// The names of Puppet 7's settings. Under any other, `$settings::name` is a fact.
const SETTINGS: &str = include_str!("settings.txt");

/// The short names of Puppet's certificate extensions.
pub(crate) const EXTENSIONS: &[&str] = &[
    "pp_uuid",
    "pp_instance_id",
    "pp_image_name",
    "pp_preshared_key",
    "pp_cost_center",
    "pp_product",
    "pp_project",
    "pp_application",
    "pp_service",
    "pp_employee",
    "pp_created_by",
    "pp_environment",
    "pp_role",
    "pp_software_version",
    "pp_department",
    "pp_cluster",
    "pp_provisioner",
    "pp_region",
    "pp_datacenter",
    "pp_zone",
    "pp_network",
    "pp_securitypolicy",
    "pp_cloudplatform",
    "pp_apptier",
    "pp_hostname",
    "pp_owner",
    "pp_authorization",
    "pp_auth_role",
];

/// The keys of `$trusted`.
pub(crate) const TRUSTED_KEYS: &[&str] = &[
    "certname",
    "hostname",
    "domain",
    "authenticated",
    "extensions",
    "external",
];

/// What a top-scope name stands for, if no fact can take its place.
pub(super) fn variable(name: &str) -> Option<Term> {
    let is_setting = |setting| SETTINGS.split_whitespace().any(|known| known == setting);
    Some(match name {
        "" => Term::Constant(Value::Null),
        "facts" => Term::Fact(Vec::new()),
        "trusted" => Term::Certificate(Vec::new()),
        "environment" => Term::Environment,
        "server_facts" | "module_name" | "title" | "name" => Term::Server(name.to_owned()),
        _ if name.strip_prefix("settings::").is_some_and(is_setting) => {
            Term::Server(name.to_owned())
        }
        _ => return None,
    })
}
