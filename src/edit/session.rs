//! One run of `eyaml edit`: decrypt, run the editor, check, encrypt, save.

use std::path::Path;
use std::time::{Duration, Instant};

use super::decrypted::DecryptedFile;
use super::draft::{Draft, Encrypted};
use super::editor::Editor;
use super::preamble::Preamble;
use super::resume::{KeptWork, Start};
use super::set::choose_method;
use super::target::{self, Target};
use super::view::View;
use super::{readers, rescue, shadow};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::base::source::{BOM, Source, Span};
use crate::keys::{ErrorKind, FileKeys, Keys};
use crate::sys::fs;
use crate::sys::scratch::Scratch;
use crate::sys::signals::{self, Deferred};
use crate::token::{self, DefectKind, Tag};

/// Nobody reads a file and closes it in less time than this.
const QUICKEST_LOOK: Duration = Duration::from_millis(500);

pub(crate) struct Session<'a> {
    pub(crate) file: &'a Path,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
    pub(crate) decrypt: bool,
    pub(crate) preamble: bool,
    /// An earlier session's work, to start from.
    pub(crate) resume: Option<KeptWork>,
}

pub(crate) enum Edited {
    Unchanged,
    /// With the number of values that were encrypted.
    Saved(usize),
}

impl Session<'_> {
    /// A signal is held back until the buffer is gone, and then makes this fail.
    pub(crate) fn run(&self) -> Result<Edited, Diagnostic> {
        let target = Target::read(self.file)?;
        if !target.exists() {
            target::check_place(self.file, self.keys.projects())?;
        }
        let mut keys = self.keys.for_file(self.file);
        let view = self.view(&target.source, &keys)?;
        let preamble = if self.preamble {
            Preamble::new(&choose_method(
                &target.source,
                &view.decrypted.file,
                None,
                self.keys,
                &keys,
            ))
        } else {
            Preamble::none()
        };
        let mut initial = Plaintext::from(preamble.text(target.source.newline()).into_bytes());
        initial.push(view.text.expose());

        let editor = Editor::find()?;
        let unprepared =
            |cause| Diagnostic::new(format!("cannot prepare the editor's buffer: {cause}"));
        let _held_back = Deferred::new().map_err(unprepared)?;
        let scratch = Scratch::new(self.file).map_err(unprepared)?;
        let resumed = self.resume.as_ref().map(|kept| &kept.buffer);
        let mut last = resumed.unwrap_or(&initial).clone();
        scratch.fill(last.expose()).map_err(unprepared)?;
        self.console.debug(&format!(
            "Wrote temporary file: {}",
            scratch.buffer().display()
        ));

        let mut was_refused = false;
        loop {
            let started = Instant::now();
            let status = editor.run(scratch.buffer())?;
            let was_quick = started.elapsed() < QUICKEST_LOOK;
            let saved = fs::read_named(scratch.buffer(), limits::FILE_BYTES);
            let unsaved = |cause: String, buffer| {
                let (error, start) = (Diagnostic::new(cause), self.start(&target));
                rescue::keep_buffer(error, self.file, &start, buffer, &keys, self.keys)
            };
            let interrupted = "Editor did not exit successfully: it was interrupted";
            match (status.code().filter(|_| !signals::is_pending()), &saved) {
                (Some(0), _) => {}
                // A failing exit is how an editor says "discard my changes".
                (Some(code), _) if !was_refused => {
                    return Err(Diagnostic::new(format!(
                        "Editor did not exit successfully (exit code {code}), aborting"
                    )));
                }
                (_, Ok(saved)) if *saved != initial => {
                    return Err(unsaved(interrupted.into(), saved.clone()));
                }
                _ => return Err(Diagnostic::new(interrupted)),
            }
            let saved = saved?;
            let Some(draft) = self.read_back(&saved, &view, &preamble)? else {
                if was_quick && !was_refused && saved == initial {
                    self.console.note("note: the editor returned at once; one that opens a window needs its flag to wait, as in EDITOR='code --wait'");
                }
                return self.leave_unchanged(&target);
            };
            match draft.encrypt(Some(&view), &keys) {
                Ok(result) if self.accepts(&view, &result, &keys) => {
                    drop(scratch);
                    return self.save(&target, &view, &draft, result, &keys);
                }
                Ok(_) => {}
                Err(errors) => self.console.report(&errors),
            }
            // A scripted editor with `yes` on stdin would go round for ever.
            let is_stuck = was_refused && saved == last && !self.console.is_interactive();
            if is_stuck
                || !self
                    .console
                    .confirm("Nothing was saved. Edit it again?", true)
            {
                return Err(unsaved(
                    format!("{} was not changed", self.file.display()),
                    saved,
                ));
            }
            (last, was_refused, keys) = (saved, true, keys.reloaded());
        }
    }

    /// The version of the file that the work is based on.
    fn start(&self, target: &Target) -> Start {
        let resumed = self.resume.as_ref().map(|kept| kept.start.clone());
        resumed.unwrap_or_else(|| Start::of(&target.source))
    }

    fn view<'s>(&self, source: &'s Source, keys: &FileKeys) -> Result<View<'s>, Diagnostic> {
        let decrypted = DecryptedFile::new(source, keys, |_| self.decrypt);
        decrypted.file.check_limits(source)?;
        if let Some((_, error)) = decrypted
            .failures()
            .find(|(_, error)| error.kind == ErrorKind::UnusableKey)
        {
            return Err(error.into());
        }
        let opens_pkcs7 = decrypted
            .values()
            .any(|(_, secret, _)| *decrypted.method_of(secret) == Tag::Pkcs7);
        let method = keys.default_method();
        if self.decrypt && (opens_pkcs7 || *method == Tag::Pkcs7) {
            keys.check_pair()?;
        }
        if let Err(error) = keys.check_can_seal(method) {
            let opens_nothing = decrypted.values().next().is_none();
            if opens_nothing && keys.seal_for_self(&Plaintext::default()).is_none() {
                return Err(error.into());
            }
            if opens_pkcs7 || opens_nothing {
                let mut warning = Diagnostic::from(error);
                warning
                    .message
                    .insert_str(0, "changes to secrets cannot be saved: ");
                self.console.warn_of(&warning);
            }
        }
        if let Some(conflict) = token::conflict(source, &decrypted.file) {
            let message =
                "the file has a merge conflict, and can be saved once its marker lines are gone";
            self.console
                .warn_of(&Diagnostic::new(message).at(conflict.at));
        } else if let Err(error) = &decrypted.file.document {
            let mut warning = error.in_file(source);
            warning.message += "; the edit will not be checked as YAML";
            self.console.warn_of(&warning);
        }
        Ok(View::new(decrypted, self.console))
    }

    /// None if there is nothing to save.
    fn read_back(
        &self,
        saved: &Plaintext,
        view: &View<'_>,
        preamble: &Preamble,
    ) -> Result<Option<Draft>, Diagnostic> {
        let original = view.decrypted.source;
        let buffer = Source::new(self.file, saved.expose().to_vec());
        // The file keeps its own byte-order mark, or lack of one, whatever the editor does.
        let mark = Span::new(0, original.text_start());
        let typed = buffer.slice(Span::new(buffer.text_start(), buffer.bytes().len()));
        let text = original.with_text([mark.of(BOM), typed].concat());
        let omitted = preamble.find(&text, mark.end, original);
        let body = text.splice([mark].iter().chain(&omitted).map(|&span| (span, "")));

        let before = view.text.expose();
        let gained_only_a_newline = !before.ends_with(b"\n")
            && body.bytes().strip_prefix(before) == Some(original.newline().as_bytes());
        let has_stored_marker = || {
            token::defects(original, &view.decrypted.file)
                .iter()
                .any(|it| it.kind == DefectKind::Marker)
        };
        if (body.bytes() == before || gained_only_a_newline) && !has_stored_marker() {
            return Ok(None);
        }
        if body.bytes().trim_ascii().is_empty() {
            return Err(Diagnostic::new("Edited file is blank, so it was not saved"));
        }
        Ok(Some(Draft { text, omitted }))
    }

    /// What may be a slip, and may be meant, is the user's to decide.
    fn accepts(&self, view: &View<'_>, result: &Encrypted, keys: &FileKeys) -> bool {
        let mut doubts = Diagnostics::from_iter(result.doubts.iter().cloned());
        if let Some(kept) = &self.resume {
            doubts.append(kept.doubts(&view.decrypted, &result.file, keys));
        }
        if doubts.is_empty() {
            return true;
        }
        self.console.warn_of_all(&doubts);
        self.console.confirm("Save it like this?", false)
    }

    /// As in hiera-eyaml, a missing file is created even if nothing is typed.
    fn leave_unchanged(&self, target: &Target) -> Result<Edited, Diagnostic> {
        if !target.exists() {
            target.save(
                &target.source,
                &target::lock(&[self.file], self.console)?,
                self.console,
            )?;
        }
        Ok(Edited::Unchanged)
    }

    fn save(
        &self,
        target: &Target,
        view: &View<'_>,
        draft: &Draft,
        result: Encrypted,
        keys: &FileKeys,
    ) -> Result<Edited, Diagnostic> {
        result
            .warnings
            .iter()
            .for_each(|warning| self.console.warn_of(warning));
        if target.exists() && result.file.bytes() == target.source.bytes() {
            return Ok(Edited::Unchanged);
        }
        let write = || {
            let lock = target::lock(&[self.file], self.console)?;
            // A rotation may have run while the editor was open.
            let now = keys.reloaded();
            let has_moved = result
                .methods
                .iter()
                .any(|it| now.readers(it).ok() != keys.readers(it).ok());
            if !has_moved {
                return target.save(&result.file, &lock, self.console);
            }
            let again = draft.encrypt(Some(view), &now).map_err(|errors| {
                self.console.report(&errors);
                Diagnostic::new(format!(
                    "the key for {} changed meanwhile",
                    self.file.display()
                ))
            })?;
            target.save(&again.file, &lock, self.console)
        };
        write().map_err(|cause| {
            rescue::keep_result(cause, self.file, &self.start(target), &result.file.encode())
        })?;
        for warning in result
            .methods
            .iter()
            .filter_map(|it| readers::why_not_opened(self.keys, keys, self.file, it))
        {
            self.console.warn_of(&warning);
        }
        shadow::warn_if_shadowed(self.keys.projects(), self.file, &result.keys, self.console);
        Ok(Edited::Saved(result.changed))
    }
}
