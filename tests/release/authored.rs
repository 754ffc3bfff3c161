//! The files that people write in a release folder: what is dropped from them, and how they were saved.

use std::fs;

use crate::fixture::{Release, SETTINGS, release};

#[test]
fn a_repeated_key_or_a_second_document_is_shown_by_each_command_that_reads_it() {
    let project = release();
    project.file("jobs/web/templates/run.erb", "#!/bin/sh\nserve <%= p('port') %>\n");
    project.blob("app/a", "a").package("far", "").file("packages/far/spec", "name: far\n---\nfiles: [a]\n");
    project.package("app", "files: [gone]\nfiles: ['app/**/*']");
    project.file("config/final.yml", format!("name: first\n{SETTINGS}"));
    project.file("config/private.yml", "blobstore: {options: {blobstore_path: hunter2}}\nblobstore: {}\n");
    project.file("config/blobs.yml", project.read("config/blobs.yml").repeat(2));
    let (settings, private, blobs) = ("config/final.yml:", "config/private.yml:", "config/blobs.yml:");
    let (spec, second) = ("packages/app/spec:", "packages/far/spec:");
    for (line, places) in [
        ("release lint", &[settings, private, blobs, spec, second][..]),
        ("release build", &[settings, blobs, spec, second]),
        ("release diff . .", &[settings, blobs, spec, second]),
        ("release init", &[settings]),
        ("blob list", &[blobs]),
        ("blob upload", &[settings, private, blobs]),
    ] {
        project.run(line).succeeds().says(places).never_shows("hunter2");
    }
    project.run("release lint --strict").exits(1);
    project.file("packages/far/spec.lock", "name: far\nfingerprint: a\nfingerprint: b\n");
    project.run("release build --list").succeeds().says(&["packages/far/spec.lock:"]);
}

#[test]
fn a_file_is_written_back_in_the_encoding_that_it_had() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let project = release();
        project.blob("app/é", "old").blob("app/z", "last");
        let saved = |text: String| encode(&format!("\u{feff}{text}# ends here\n").replace('\n', "\r\n"));
        let before = saved(project.read("config/blobs.yml"));
        let after = saved(project.blob("app/a", "new").read("config/blobs.yml"));
        project.file("config/blobs.yml", &before).blob("app/a", "new");
        assert_eq!(fs::read(project.path("config/blobs.yml")).unwrap(), after);

        for file in ["config/final.yml", "packages/app/spec"] {
            project.file(file, saved(project.read(file)));
        }
        project.run("blob upload").succeeds();
        project.build("--final");
        project.file("releases/demo/index.yml", saved(project.read("releases/demo/index.yml"))).build("--final");
        assert!(fs::read(project.path("releases/demo/index.yml")).unwrap().ends_with(&encode("# ends here\r\n")));
        assert_eq!(project.build("--final")["version"], "3");
    }
}

#[test]
fn a_second_document_is_never_lost_to_a_rewrite() {
    let project = release();
    let text = "--- {}\n---\nkept: {size: 1}\n";
    project.file("config/blobs.yml", text).run("blob add LICENSE a").fails_with(&["losing its second document"]);
    assert_eq!(project.read("config/blobs.yml"), text);
}
