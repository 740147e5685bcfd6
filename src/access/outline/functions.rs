//! The functions of Puppet and stdlib that the bound may take at their word.
//!
//! `downcase($trusted['certname'])` is trusted because `downcase` is listed here. The result of a
//! function that is not listed is unknown.

use crate::compile::builtin::is_listed;

/// The result depends on the arguments alone, and holds all of each: no argument decides whether
/// another one appears in it.
const KEEPING: &str = "+ << * <%= epp Array Binary Deferred Sensitive any2array base64 \
    capitalize chomp concat deep_merge downcase flatten join join_keys_to_values \
    keys lstrip map md5 merge prefix pw_hash reverse rstrip sha1 sha256 shell_escape \
    shell_join shellquote sort sprintf strip suffix to_json to_json_pretty to_python to_ruby \
    to_toml to_yaml union unique unwrap upcase uriescape values delete_undef_values";

/// The result depends on the arguments alone.
const PURE: &str = "abs all any any2bool basename bool2num bool2str camelcase ceiling chop clamp \
    compare convert_to new count delete delete_at delete_regex delete_values difference dirname dos2unix each \
    empty enclose_ipv6 end_with ensure extname filter floor grep group_by index intersection is_a \
    is_absolute_path is_array is_bool is_domain_name is_float is_hash is_integer is_ip_address \
    is_numeric is_string length match max min num2bool parsejson parseyaml partition range \
    reduce regexpescape regsubst reject reverse_each round scanf seeded_rand seeded_rand_string \
    size slice split squeeze start_with step str2bool swapcase to_bytes tree_each type type_of \
    unix2dos values_at versioncmp zip";

/// They log or check, and give nothing.
const SILENT: &str = "alert assert_private crit debug deprecation emerg err info notice \
    validate_absolute_path validate_array validate_bool validate_hash validate_integer \
    validate_legacy validate_numeric validate_string warning";

/// Those of stdlib that are turned into other terms.
const MODELLED: &str = "deferrable_epp ensure_packages ensure_resource ensure_resources fact \
    fqdn_rand_string fqdn_rotate getparam has_key member pick pick_default validate_re";

pub(in crate::access) fn keeps_its_arguments(name: &str) -> bool {
    is_listed(KEEPING, name)
}

/// A capitalised name makes a value of that type.
pub(super) fn is_pure(name: &str) -> bool {
    name.starts_with(char::is_uppercase) || is_listed(KEEPING, name) || is_listed(PURE, name)
}

pub(super) fn is_silent(name: &str) -> bool {
    is_listed(SILENT, name)
}

/// Whether a module's own Ruby function may take the place of the one that we know by this name.
pub(super) fn may_be_replaced(name: &str) -> bool {
    is_pure(name) || is_silent(name) || is_listed(MODELLED, name)
}
