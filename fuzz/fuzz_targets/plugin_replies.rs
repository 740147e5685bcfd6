#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| eplugin_replies::fuzzing::yaml(data));
