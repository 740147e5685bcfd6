//! Finds the folder of the checkout that stands for a datadir on the server.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::checkout::{escape_glob, join, normalise};
use super::readers::files_under;
use super::{Checkout, File, Layer, Level, LocationKind, Part, Placement, Template, Version};

pub(super) struct Mapper<'a> {
    pub(super) checkout: &'a Checkout,
    pub(super) main: &'a File,
    /// The environment's folder, relative to the root.
    pub(super) environment: &'a str,
    pub(super) declared: &'a [(String, String)],
}

impl Mapper<'_> {
    /// Places the datadirs of the levels of one config.
    pub(super) fn place(&self, levels: &mut [Level]) {
        let mut groups = HashMap::<String, Vec<&mut Level>>::new();
        for level in levels {
            self.place_absolute_locations(level);
            let written = level.datadir.written.clone();
            groups.entry(written).or_default().push(level);
        }
        // `/etc/hieradata` has the first claim on `hieradata`, before `/etc/private/hieradata`.
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_cached_key(|(written, _)| {
            let depth = written.matches('/').count();
            (written.starts_with(['/', '%']), depth, written.clone())
        });
        let mut claimed = HashSet::new();
        for (written, mut levels) in groups {
            let Some((folder, placement)) = self.find(&written, &levels, &claimed) else {
                continue;
            };
            for level in &mut levels {
                level.datadir.placement = placement;
                level.datadir.template = match level.config.version {
                    Version::V4 => Template::literal(&folder),
                    _ => Template::parse(&folder).unwrap_or_else(|_| Template::literal(&folder)),
                };
            }
            claimed.insert(folder);
        }
    }

    fn find(
        &self,
        written: &str,
        levels: &[&mut Level],
        claimed: &HashSet<String>,
    ) -> Option<(String, Placement)> {
        if let Some(folder) = self.declared_folder(written) {
            return Some((folder, Placement::Mapped));
        }
        let (written, config) = (&with_usual_settings(written), &levels.first()?.config);
        let home = config.file.path().parent()?;
        let absolute = normalise(&join(&home.to_string_lossy(), written));
        let inside = self.inside(&absolute);
        let holds_data = |folder: &str| levels.iter().any(|level| self.holds_data(folder, level));
        // A global config is copied to the server, so its own folder says little.
        let is_anchored = config.layer != Layer::Global && !written.contains("environments/");
        if let Some(folder) = inside
            .clone()
            .filter(|folder| is_anchored || holds_data(folder))
        {
            return Some((folder, Placement::Inside));
        }
        let deployed = self.in_environment(written);
        if let Some(folder) = deployed.clone().filter(|folder| holds_data(folder)) {
            return Some((folder, Placement::Mapped));
        }
        let fixed = absolute.split("%{").next().unwrap_or_default();
        if inside.is_none() && self.checkout.admits(Path::new(fixed)) && holds_data(&absolute) {
            return Some((absolute, Placement::Outside));
        }
        // The checkout's data belongs to its main config, and not to one that is merely added.
        let mut guesses = self
            .guesses(written, home)
            .into_iter()
            .filter(|_| *config.file == *self.main);
        let guess = guesses.find(|guess| !claimed.contains(guess) && holds_data(guess));
        if let Some(folder) = guess.or(deployed) {
            return Some((folder, Placement::Mapped));
        }
        Some(inside.map_or((absolute, Placement::Outside), |folder| {
            (folder, Placement::Inside)
        }))
    }

    /// A normal absolute path, relative to the root if it is under it.
    fn inside(&self, absolute: &str) -> Option<String> {
        let path = Path::new(absolute);
        let is_inside = path.starts_with(self.checkout.root());
        is_inside.then(|| self.checkout.name_of(path))
    }

    fn declared_folder(&self, written: &str) -> Option<String> {
        let canonical =
            |path: &str| format!("{}/", path.trim_end_matches('/').replace("%{::", "%{"));
        let written = canonical(written);
        let matches = self.declared.iter().filter_map(|(server, folder)| {
            Some((written.strip_prefix(&canonical(server))?, folder))
        });
        let (rest, folder) = matches.min_by_key(|(rest, _)| rest.len())?;
        Some(under(folder, rest))
    }

    /// `.../environments/NAME/rest` is `rest` in a deployed copy of this repository.
    fn in_environment(&self, written: &str) -> Option<String> {
        let names = Vec::from_iter(written.split('/'));
        let is_this = |name: &str| is_environment(name) || name == "production";
        let mut pairs = names.array_windows();
        let at = pairs.rposition(|&[folder, name]| folder == "environments" && is_this(name))?;
        let rest = names.get(at + 2..)?;
        (!rest.contains(&"..")).then(|| under(self.environment, &rest.join("/")))
    }

    /// The datadir's trailing names, longest first, under each folder from the config's up.
    fn guesses(&self, written: &str, home: &Path) -> Vec<String> {
        const MOST_NAMES: usize = 12;
        let names = written.rsplit('/').take_while(|&name| name != "..");
        let mut names = Vec::from_iter(
            names
                .filter(|name| !["", "."].contains(name))
                .take(MOST_NAMES),
        );
        names.reverse();
        let homes = home
            .ancestors()
            .filter_map(|path| self.inside(path.to_str()?));
        let bases = Vec::from_iter(homes.chain([self.environment.to_owned()]));
        let mut guesses = Vec::new();
        for start in 0..names.len() {
            let whole = &names[start..];
            let fixed = Vec::from_iter(whole.iter().copied().filter(|name| !is_environment(name)));
            for tail in [whole, &fixed] {
                if !tail.first().is_some_and(|name| name.starts_with("%{")) {
                    guesses.extend(bases.iter().map(|base| under(base, &tail.join("/"))));
                }
            }
        }
        guesses.dedup();
        guesses
    }

    /// Whether a level would find a file in a folder, for some value of its variables.
    fn holds_data(&self, folder: &str, level: &Level) -> bool {
        let mut relative = level.clone();
        relative
            .locations
            .retain(|location| !location.written.starts_with('/'));
        Template::parse(folder)
            .is_ok_and(|folder| !files_under(self.checkout, &folder, &relative).is_empty())
    }

    /// An absolute `path` or `glob` ignores the datadir, so it is mapped by itself.
    fn place_absolute_locations(&self, level: &mut Level) {
        let root = self.checkout.root().to_string_lossy();
        for location in &mut level.locations {
            let written = location.template.to_string();
            if !written.starts_with('/') || self.inside(&written).is_some() {
                continue;
            }
            let mapped = self.declared_folder(&written);
            let mapped = mapped.or_else(|| self.in_environment(&written));
            if let Some(Ok(mut template)) = mapped.map(|path| Template::parse(&format!("/{path}")))
                && let Some(Part::Literal(start)) = template.parts.first_mut()
            {
                match location.kind {
                    LocationKind::Glob => start.insert_str(0, &escape_glob(&root)),
                    _ => start.insert_str(0, &root),
                }
                location.template = template;
            }
        }
    }
}

/// A datadir that starts with one of the server's own folders is absolute.
fn with_usual_settings(written: &str) -> String {
    let rest = written
        .strip_prefix("%{")
        .map(|it| it.trim_start_matches("::"));
    let setting = rest.and_then(|it| it.strip_prefix("settings::")?.split_once('}'));
    match setting {
        Some(("environmentpath", rest)) => format!("/etc/puppetlabs/code/environments{rest}"),
        Some(("codedir", rest)) => format!("/etc/puppetlabs/code{rest}"),
        Some(("confdir", rest)) => format!("/etc/puppetlabs/puppet{rest}"),
        _ => written.into(),
    }
}

fn is_environment(name: &str) -> bool {
    Template::parse(name).is_ok_and(
        |template| matches!(&template.parts[..], [Part::Variable(only)] if only.is_environment()),
    )
}

/// Joins two relative paths, giving `.` for none.
fn under(base: &str, rest: &str) -> String {
    match normalise(&format!("{base}/{rest}")).trim_start_matches('/') {
        "" => ".".into(),
        path => path.into(),
    }
}
