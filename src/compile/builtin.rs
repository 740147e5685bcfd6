//! The names that Puppet defines before any fact or code can.
//!
//! `$settings::vardir` is the server's, but `$settings::colour` is no setting and so is a fact.

/// The names of Puppet 7's settings.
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

/// The resource types that come with Puppet's packages.
const CORE_TYPES: &str = "augeas cron exec file filebucket group host mount notify package \
    resources schedule scheduled_task selboolean selmodule service ssh_authorized_key sshkey \
    stage tidy user yumrepo zfs zone zpool";

/// The attributes that every resource takes.
const METAPARAMETERS: &str =
    "alias audit before loglevel noop notify require schedule stage subscribe tag";

pub(crate) fn is_setting(name: &str) -> bool {
    is_listed(SETTINGS, name)
}

pub(super) fn is_core_type(name: &str) -> bool {
    is_listed(CORE_TYPES, name)
}

pub(super) fn is_metaparameter(name: &str) -> bool {
    is_listed(METAPARAMETERS, name)
}

pub(crate) fn is_listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == name)
}
