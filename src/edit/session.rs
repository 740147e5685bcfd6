//! One run of `eyaml edit`: decrypt, run the editor, check, encrypt, save.

use std::path::Path;

use super::editor::{Editor, EditorError};
use super::preamble::Preamble;
use super::seal::{Draft, Sealed};
use super::target::{self, MismatchedPair, Target};
use super::view::View;
use super::{Opened, rescue};
use crate::base::console::Console;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::base::source::{BOM, Source, Span};
use crate::keys::failures::Failures;
use crate::keys::keyring::{self, Keyring};
use crate::sys::fs;
use crate::sys::scratch::Scratch;
use crate::sys::signals::{self, Deferred};
use crate::token::{Method, marker};
use crate::yaml;

pub(crate) struct Session<'a> {
    pub(crate) file: &'a Path,
    pub(crate) keyring: &'a Keyring,
    pub(crate) console: &'a dyn Console,
    pub(crate) decrypt: bool,
    pub(crate) preamble: bool,
    /// An earlier session's buffer, to start from.
    pub(crate) resume: Option<Plaintext>,
    /// Shows why the text can't be saved, and asks whether to edit it again. It is also told
    /// whether the last round changed nothing.
    pub(crate) offer_again: &'a dyn Fn(&Failures, bool) -> bool,
}

pub(crate) enum Edited {
    Unchanged,
    /// With the number of values that were encrypted.
    Saved(usize),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error(transparent)]
    File(#[from] fs::Error),
    #[error(transparent)]
    Limit(#[from] yaml::LocatedError),
    #[error(transparent)]
    Keys(#[from] keyring::Error),
    #[error(transparent)]
    Pair(#[from] MismatchedPair),
    #[error(transparent)]
    Editor(#[from] EditorError),
    #[error("cannot prepare the editor's buffer: {0}")]
    Scratch(std::io::Error),
    #[error("Editor did not exit successfully (exit code {0}), aborting")]
    Abandoned(i32),
    #[error("Editor did not exit successfully: it was interrupted")]
    Interrupted,
    #[error("Edited file is blank, so it was not saved")]
    Blank,
    #[error("{cause}\nhelp: {rescue}")]
    Unsaved { cause: String, rescue: String },
}

impl Session<'_> {
    /// A signal is held back until the buffer is gone, and then makes this fail.
    pub(crate) fn run(&self) -> Result<Edited, EditError> {
        let target = Target::read(self.file)?;
        let view = self.view(&target.source)?;
        let preamble = if self.preamble {
            Preamble::new(self.keyring.method())
        } else {
            Preamble::none()
        };
        let mut initial = Plaintext::from(preamble.text(target.source.newline()).into_bytes());
        initial.push(view.text.expose());

        let editor = Editor::find()?;
        let _held_back = Deferred::new().map_err(EditError::Scratch)?;
        let scratch = Scratch::new(self.file).map_err(EditError::Scratch)?;
        let mut last = self.resume.as_ref().unwrap_or(&initial).clone();
        scratch.fill(last.expose()).map_err(EditError::Scratch)?;
        self.console.debug(&format!(
            "Wrote temporary file: {}",
            scratch.buffer().display()
        ));

        let mut was_refused = false;
        let sealed = loop {
            let status = editor.run(scratch.buffer())?;
            let saved = fs::read_named(scratch.buffer(), limits::FILE_BYTES);
            let unsaved = |cause: String, buffer: &Plaintext| EditError::Unsaved {
                cause,
                rescue: rescue::keep_buffer(self.file, buffer, self.keyring),
            };
            match (status.code().filter(|_| !signals::is_pending()), &saved) {
                (Some(0), _) => {}
                // A failing exit is how an editor says "discard my changes".
                (Some(code), _) if !was_refused => return Err(EditError::Abandoned(code)),
                (_, Ok(saved)) if *saved != initial => {
                    return Err(unsaved(EditError::Interrupted.to_string(), saved));
                }
                _ => return Err(EditError::Interrupted),
            }
            let saved = saved?;
            match self.read_back(&saved, &view, &preamble)? {
                Ok(sealed) => break sealed,
                Err(failures) if (self.offer_again)(&failures, was_refused && saved == last) => {}
                Err(_) => {
                    return Err(unsaved(
                        format!("{} was not changed", self.file.display()),
                        &saved,
                    ));
                }
            }
            (last, was_refused) = (saved, true);
        };
        drop(scratch);
        self.save(&target, &view, sealed)
    }

    fn view<'s>(&self, source: &'s Source) -> Result<View<'s>, EditError> {
        let decrypt = self.decrypt;
        let opened = Opened::new(source, self.keyring, |_| decrypt);
        opened.inventory.check_limits(source)?;
        let unusable_key = opened
            .results
            .iter()
            .flatten()
            .find_map(|result| match result {
                Err(error @ keyring::Error::Load(_)) => Some(error.clone()),
                _ => None,
            });
        unusable_key.map_or(Ok(()), Err)?;
        let opens_pkcs7 = opened
            .values()
            .any(|(_, secret, _)| secret.token.method == Method::Pkcs7);
        if self.decrypt && (opens_pkcs7 || *self.keyring.method() == Method::Pkcs7) {
            target::check_pair(self.keyring, || opens_pkcs7)?;
        }
        if let Err(error) = self.keyring.check_can_seal(self.keyring.method()) {
            // With no key at all, a failed save would lose what was typed.
            if rescue::seal(&Plaintext::default(), self.keyring).is_none() {
                return Err(error.into());
            }
            if opens_pkcs7 || opened.values().next().is_none() {
                self.console
                    .warn(&format!("changes to secrets cannot be saved: {error}"));
            }
        }
        if let Err(error) = &opened.inventory.document {
            self.console.warn(&format!(
                "{}; the edit will not be checked as YAML",
                error.located(source)
            ));
        }
        Ok(View::new(opened, self.console))
    }

    /// None if nothing was changed. The inner error is one that the user can go back and fix.
    fn read_back(
        &self,
        saved: &Plaintext,
        view: &View<'_>,
        preamble: &Preamble,
    ) -> Result<Result<Option<Sealed>, Failures>, EditError> {
        let original = view.opened.source;
        let buffer = Source::new(self.file, saved.expose().to_vec());
        // The file keeps its own byte-order mark, or lack of one, whatever the editor does.
        let mark = &BOM[..original.text_start()];
        let text = original.with_text([mark, &buffer.bytes()[buffer.text_start()..]].concat());
        let omitted = preamble.find(&text, mark.len(), original);
        let body = text.splice(
            [Span::new(0, mark.len())]
                .iter()
                .chain(&omitted)
                .map(|&span| (span, "")),
        );

        let before = view.text.expose();
        let gained_only_a_newline = !before.ends_with(b"\n")
            && body.bytes().strip_prefix(before) == Some(original.newline().as_bytes());
        if body.bytes() == before || gained_only_a_newline {
            return Ok(Ok(None));
        }
        if body.bytes().trim_ascii().is_empty() {
            return Err(EditError::Blank);
        }
        Ok(Draft {
            text: &text,
            omitted,
        }
        .seal(Some(view), self.keyring)
        .map(Some))
    }

    fn save(
        &self,
        target: &Target,
        view: &View<'_>,
        sealed: Option<Sealed>,
    ) -> Result<Edited, EditError> {
        let Some(sealed) = sealed else {
            if !marker::stored(&target.source).is_empty() {
                self.console.warn(
                    "the file holds a DEC marker in clear; it is encrypted once you change \
                     anything",
                );
            }
            if !target.exists {
                target.save(&target.source)?;
            }
            return Ok(Edited::Unchanged);
        };
        sealed
            .warnings
            .iter()
            .for_each(|warning| self.console.warn(warning));
        if target.exists && sealed.file.bytes() == target.source.bytes() {
            return Ok(Edited::Unchanged);
        }
        if sealed.changed > 0 && *self.keyring.method() == Method::Pkcs7 && view.shown.is_empty() {
            target::warn_if_foreign(
                &target.source,
                &view.opened.inventory,
                self.keyring,
                self.console,
            );
        }
        target
            .save(&sealed.file)
            .map_err(|cause| EditError::Unsaved {
                cause: cause.to_string(),
                rescue: rescue::keep_result(self.file, &sealed.file.encode()),
            })?;
        Ok(Edited::Saved(sealed.changed))
    }
}
