//! A level or a value uses a fact that Puppet 8's agents no longer send.

use indexmap::{IndexMap, IndexSet};

use super::{count, listed, span_of};
use crate::access::advice::variables;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{File, Variable};
use crate::yaml::Segment;

/// Each legacy fact, and the structured one that holds the same.
const LEGACY: &str = "architecture=os.architecture augeasversion=augeas.version \
    bios_release_date=dmi.bios.release_date bios_vendor=dmi.bios.vendor \
    bios_version=dmi.bios.version blockdevices=disks boardassettag=dmi.board.asset_tag \
    boardmanufacturer=dmi.board.manufacturer boardproductname=dmi.board.product \
    boardserialnumber=dmi.board.serial_number chassisassettag=dmi.chassis.asset_tag \
    chassistype=dmi.chassis.type dhcp_servers=networking.dhcp domain=networking.domain \
    fqdn=networking.fqdn gid=identity.group hardwareisa=processors.isa hardwaremodel=os.hardware \
    hostname=networking.hostname id=identity.user interfaces=networking.interfaces \
    ipaddress=networking.ip ipaddress6=networking.ip6 lsbdistcodename=os.distro.codename \
    lsbdistdescription=os.distro.description lsbdistid=os.distro.id \
    lsbdistrelease=os.distro.release.full lsbmajdistrelease=os.distro.release.major \
    lsbminordistrelease=os.distro.release.minor lsbrelease=os.distro.specification \
    macaddress=networking.mac macosx_buildversion=os.macosx.build \
    macosx_productname=os.macosx.product macosx_productversion=os.macosx.version.full \
    macosx_productversion_major=os.macosx.version.major manufacturer=dmi.manufacturer \
    memoryfree=memory.system.available memoryfree_mb=memory.system.available_bytes \
    memorysize=memory.system.total memorysize_mb=memory.system.total_bytes \
    netmask=networking.netmask netmask6=networking.netmask6 network=networking.network \
    network6=networking.network6 operatingsystem=os.name \
    operatingsystemmajrelease=os.release.major operatingsystemrelease=os.release.full \
    osfamily=os.family physicalprocessorcount=processors.physicalcount \
    processorcount=processors.count productname=dmi.product.name rubyplatform=ruby.platform \
    rubysitedir=ruby.sitedir rubyversion=ruby.version selinux=os.selinux.enabled \
    selinux_config_mode=os.selinux.config_mode selinux_current_mode=os.selinux.current_mode \
    selinux_enforced=os.selinux.enforced serialnumber=dmi.product.serial_number \
    sshdsakey=ssh.dsa.key sshecdsakey=ssh.ecdsa.key sshed25519key=ssh.ed25519.key \
    sshrsakey=ssh.rsa.key swapfree=memory.swap.available swapsize=memory.swap.total \
    swapsize_mb=memory.swap.total_bytes system32=os.windows.system32 uptime=system_uptime.uptime \
    uptime_days=system_uptime.days uptime_hours=system_uptime.hours \
    uptime_seconds=system_uptime.seconds uuid=dmi.product.uuid xendomains=xen.domains";

/// The legacy facts that end in the name of a network interface, as `mtu_eth0` does.
const OF_AN_INTERFACE: [(&str, &str); 6] = [
    ("ipaddress_", "ip"),
    ("ipaddress6_", "ip6"),
    ("macaddress_", "mac"),
    ("mtu_", "mtu"),
    ("netmask_", "netmask"),
    ("network_", "network"),
];

/// One finding for each fact in the hierarchy, and one for each fact in the data.
pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let hiera = &cx.repo.hiera;
    let installed = hiera
        .modules
        .iter()
        .filter(|it| !cx.analysis.code.is_own(it));
    let installed = Vec::from_iter(installed.map(|it| format!("{}/", it.folder)));
    let is_own = |file: &File| !installed.iter().any(|it| file.name().starts_with(it));

    // By the fact, and whether it is in a level: the finding at its first use, and every place.
    let mut groups = IndexMap::<_, (Finding, IndexSet<String>)>::new();
    let mut add = |finding: Finding, name: String, structured: &str| {
        let place = finding.primary.file.place(finding.primary.span.start);
        let group = groups.entry((name.clone(), finding.level.is_some()));
        let first = || (with_advice(finding.key(name), structured), IndexSet::new());
        group.or_insert_with(first).1.insert(place);
    };
    for level in hiera.levels.iter().filter(|it| is_own(&it.config.file)) {
        for (location, variable) in variables(level) {
            if let Some((name, structured)) = legacy(cx, variable) {
                let span = span_of(level, location, variable);
                add(
                    Finding::at_level(level, span, message(variable)),
                    name,
                    &structured,
                );
            }
        }
    }
    for value in cx.analysis.interpolations().filter(|it| is_own(&it.file)) {
        if let Some((name, structured)) = legacy(cx, &value.variable) {
            let finding = Finding::new(&value.file, value.span(), message(&value.variable));
            add(finding, name, &structured);
        }
    }
    let with_others = |(finding, places): (Finding, IndexSet<String>)| match places.len() - 1 {
        0 => finding,
        more => {
            let others = listed(places.into_iter().skip(1));
            finding.note(format!("also at {}: {others}", count(more, "more place")))
        }
    };
    groups.into_values().map(with_others).collect()
}

fn message(variable: &Variable) -> String {
    format!(
        "`%{{{}}}` is a fact that Puppet 8's agents no longer send",
        variable.written
    )
}

/// Advises the structured fact, but first the certificate where that holds the same name.
fn with_advice(finding: Finding, structured: &str) -> Finding {
    let better = match structured.strip_prefix("networking.") {
        Some("fqdn") => "`%{trusted.certname}` if that is the same, or ".into(),
        Some(name @ ("hostname" | "domain")) => {
            format!("`%{{trusted.{name}}}` if that is the same, or ")
        }
        _ => String::new(),
    };
    let finding = finding.label("there it is empty, or fails the lookup");
    finding.help(format!("write {better}`%{{facts.{structured}}}`"))
}

/// The legacy fact that a variable reads, and the structured one to read instead.
fn legacy(cx: &Context, variable: &Variable) -> Option<(String, String)> {
    let is_declared = |name: &str| {
        cx.repo
            .settings()
            .variables
            .iter()
            .any(|it| it.name == name)
    };
    let name = match (variable.name.as_str(), variable.keys.as_slice()) {
        ("facts", [Segment::Key(name)]) => name,
        (name, []) if !cx.analysis.assigns(name) && !is_declared(name) => name,
        _ => return None,
    };
    let mut pairs = LEGACY.split(' ').filter_map(|it| it.split_once('='));
    let plain = pairs
        .find(|(legacy, _)| *legacy == name)
        .map(|(_, it)| it.to_owned());
    let of_an_interface = |(prefix, key): &(&str, &str)| {
        // `network_zone` is a site's own fact, and `network_eth0` is Facter's.
        let is_an_interface = |it: &&str| *it == "lo" || it.ends_with(|c: char| c.is_ascii_digit());
        let interface = name.strip_prefix(prefix).filter(is_an_interface)?;
        Some(format!("networking.interfaces.{interface}.{key}"))
    };
    let structured = plain.or_else(|| OF_AN_INTERFACE.iter().find_map(of_an_interface))?;
    Some((name.to_owned(), structured))
}
