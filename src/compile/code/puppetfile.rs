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
    let mut is_in_a_comment = false;
    let code = text.lines().filter(|line| {
        is_in_a_comment =
            line.starts_with("=begin") || is_in_a_comment && !line.starts_with("=end");
        !is_in_a_comment
    });
    code.take_while(|it| *it != "__END__")
        .filter_map(name)
        .collect()
}
