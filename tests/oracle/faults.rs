//! Runs each script in tests/faults as a test of its own name. Each shows a fault that the
//! program once had, and exits 0 if it is gone.

use std::collections::BTreeSet;

use crate::support::{EYAML, Run, Sandbox, project};

/// The time limit bounds only a failing test.
fn run(folder: &str, test: &str) {
    let script = format!("tests/faults/{folder}/{}.sh", test.replace('_', "-"));
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("timeout");
    command.args(["300", "bash"]).arg(project(&script));
    command.env("EYAML", EYAML).run().ok();
}

macro_rules! faults {
    ($($folder:ident { $($test:ident)* })*) => {
        const LISTED: &[&str] = &[$($(concat!(stringify!($folder), "/", stringify!($test))),*),*];
        $(mod $folder {
            $(#[test]
            fn $test() {
                super::run(stringify!($folder), stringify!($test));
            })*
        })*
    };
}

#[test]
fn every_script_is_listed() {
    let root = project("tests/faults");
    let scripts = walkdir::WalkDir::new(&root)
        .min_depth(2)
        .into_iter()
        .map(|entry| {
            let path = entry.unwrap().path().with_extension("");
            path.strip_prefix(&root)
                .unwrap()
                .to_str()
                .unwrap()
                .replace('-', "_")
        });
    assert_eq!(
        BTreeSet::from_iter(scripts),
        BTreeSet::from_iter(LISTED.iter().map(ToString::to_string))
    );
}

faults! {
    audit {
        all_clear_beside_committed_key
        all_clear_beside_error
        base_shows_new_exposure
        comma_after_title
        environment_conf_bom
        environment_conf_first_wins
        environment_conf_sections
        error_in_unread_file
        failed_search_called_safe
        gpg_keyring_committed
        gpg_level_without_home
        guard_hides_injection
        injection_of_own_secret
        jruby_yaml
        json_comments
        level_without_key_option
        lookup_past_token_limit
        no_class_asks
        overlay_delete_it
        patch_turns_off_decryption
        plain_secrets_on_fact_level
        plaintext_in_manifests
        plaintext_noise
        plaintext_password_hash
        private_key_in_history
        puppet_8_legacy_facts
        puppet_8_not_a_hash
        puppet_8_settings
        puppet_8_version_3_in_environment
        replay_drops_config
        sarif_required
        sarif_subfolder
        sarif_suppressed
        served_secret
        server_facts_empty
        version_3_advice
        version_3_duplicate_findings
    }
    files {
        conflict_shows_every_secret_changed
        edit_deletes_others_folders
        edit_leaves_saved_marker_in_clear
        edit_saves_broken_json
        edit_saves_leftover_conflict_marker
        edit_saves_secret_in_clear
        editor_does_not_wait
        encrypt_loses_last_newline_unwarned
        encrypt_warning_lands_in_editor_buffer
        failed_pipe_blanks_secret
        json_surrogate_pair
        killed_set_leaves_temporary_file
        merge_two_added_secrets
        mistyped_config_key_ignored
        paste_at_prompt_reaches_shell
        replaced_file_gains_default_acl
        set_breaks_json
        set_cannot_write_a_block
        set_encrypts_a_token_twice
        set_follows_link_out_of_repo
        set_shadowed_by_clear_value
        set_under_flock_hangs
        set_with_swapped_arguments
        set_writes_past_size_limit
        unset_last_key_leaves_no_hash
        verify_passes_conflict_marker
    }
    keys {
        broken_hiera_taken_for_empty
        config_elsewhere_is_skipped
        createkeys_leaves_key_to_be_committed
        diff_check_dirty_submodule
        diff_check_pathspec
        diff_driver_in_monorepo
        empty_public_key_flag
        get_ignores_levels_key_variable
        git_install_stores_a_pipe
        git_safe_directory_hint_lost
        gpg_armored_value
        gpg_conf_changes_readers
        gpg_conf_output_empties_value
        gpg_hidden_recipient
        gpg_level_without_home
        leak_in_treeless_clone
        level_without_key_option
        nested_clone_loses_level_key
        openssl_conf_taken_for_wrong_key
        recrypt_for_a_strangers_certificate
        recrypt_undoes_rotation_silently
        rotate_breaks_nested_worktree
        rotate_breaks_templated_key_path
        rotate_data_in_submodule
        rotate_loses_committed_key
        rotate_merges_two_keys
        rotate_sparse_checkout
        rotate_uninitialised_submodule
        rotate_writes_laptop_path
        set_during_rotate
        set_swaps_method
        set_uses_another_repos_key
        set_with_private_key_only
        single_des_value
        unset_key_variable_blocks_public_work
        verify_bare_public_key
        verify_reissued_certificate
        verify_repeats_one_cause
        verify_second_recipient
        verify_skips_what_rotate_rewrites
        verify_trusts_stale_user_config
    }
}
