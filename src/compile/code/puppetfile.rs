//! The names of the modules that a Puppetfile fetches. It is Ruby, and is not run.
//!
//! `mod 'puppetlabs-stdlib', '9.6.0'` names `stdlib`. `mod 'site', local: true` fetches nothing.

pub(super) fn modules(text: &str) -> Vec<String> {
    let name = |line: &str| {
        let rest = line
            .trim_start()
            .strip_prefix("mod")?
            .trim_start_matches([' ', '\t', '(']);
        let (written, options) = rest.strip_prefix(['\'', '"'])?.split_once(['\'', '"'])?;
        let is_local = options.contains(":local") || options.contains("local:");
        let name = written.rsplit(['-', '/']).next().filter(|_| !is_local);
        name.map(str::to_owned)
    };
    text.lines().filter_map(name).collect()
}
