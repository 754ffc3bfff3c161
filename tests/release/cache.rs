//! The cache saves work, and never changes a result.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use crate::fixture::{Release, entries, field, files_in, noise, release};
use crate::support::{BOSHPACK, Run};

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let project = release();
    project.settle().build("");
    let time = fs::metadata(project.path("src/app/main.c")).unwrap().modified().unwrap();
    for text in ["int mian;\n", "int naim;\n"] {
        File::open(project.file("src/app/main.c", text).path("src/app/main.c")).unwrap().set_modified(time).unwrap();
        assert_eq!(project.packed(&project.build(""), "app")["app/main.c"].content, text.as_bytes());
    }
}

#[test]
fn no_compression_stores_plain_tar_and_a_second_build_repacks_nothing() {
    let project = release();
    let is_gzip = |bytes: &[u8]| bytes.starts_with(&[0x1f, 0x8b]);
    let compressed = project.blob("app/big", noise(1, 3_000_000)).build("");
    assert!(is_gzip(&entries(&project.bytes(&compressed))["packages/app.tgz"].content));

    let stored = project.package("app", "files: ['app/**/*']\nno_compression: true").settle().build("");
    assert_eq!(field(&stored, "app", "fingerprint"), field(&compressed, "app", "fingerprint"));
    assert!(!is_gzip(&entries(&project.bytes(&stored))["packages/app.tgz"].content));

    let inode = || fs::metadata(project.path(stored["tarball"].as_str().unwrap())).unwrap().ino();
    let before = inode();
    project.run("release build --verbose").succeeds().says(&["Reusing package 'app'"]).never_shows("Packed");
    assert_eq!(inode(), before);

    project.file("config/final.yml", "name: demo\nno_compression: true\n");
    assert!(!is_gzip(&project.bytes(&project.build(""))));
}

#[test]
fn a_tarball_that_was_tampered_with_is_written_again() {
    let project = release();
    let good = project.bytes(&project.build("--tarball out.tgz"));
    project.file("out.tgz", vec![0; good.len()]);
    assert_eq!(project.bytes(&project.build("--tarball out.tgz")), good);
    project.run("release build --tarball src").fails_with(&["cannot write src", "not a regular file"]);
}

#[test]
fn pre_packaging_output_is_reused_aloud_until_rebuild() {
    let project = release();
    project
        .file("packages/app/pre_packaging", "cp \"$RELEASE_DIR/outside\" \"$BUILD_DIR/copied\"\nmkdir -m 555 locked\n");
    project.file("outside", "one").build("");
    let copied = |run: Run| project.packed(&run.json(), "app").remove("copied").unwrap().content;
    project.file("outside", "two");
    assert_eq!(
        copied(project.run("release build --json").succeeds().says(&["Reusing the pre_packaging", "--rebuild"])),
        b"one"
    );
    assert_eq!(copied(project.run("release build --json --rebuild").succeeds()), b"two");
    assert_eq!(copied(project.run("release build --json").succeeds()), b"two");
    assert_eq!(fs::read_dir(project.cache().join("staging")).unwrap().count(), 0);
}

#[test]
fn a_damaged_or_deleted_cache_costs_only_time() {
    let project = release();
    project.file("src/app/big", noise(1, 2_000_000)).settle();
    let good = project.bytes(&project.build("--tarball out.tgz"));
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| *bytes.first_mut().unwrap() ^= 1,
        |bytes| *bytes.iter_mut().nth_back(9).unwrap() ^= 1,
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
    ];
    for damage in damages {
        for file in files_in(&project.cache()) {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert!(project.bytes(&project.remove("out.tgz").build("--tarball out.tgz")) == good);
    }
    assert!(project.bytes(&project.remove(project.cache()).remove("out.tgz").build("--tarball out.tgz")) == good);
}

#[test]
fn the_cache_stays_within_its_limit_and_keeps_the_newest() {
    let project = release();
    let build = |limit: &str| {
        Run::of(
            project.command(BOSHPACK).args(["release", "build", "--verbose"]).env("BOSHPACK_CACHE_LIMIT_MIB", limit),
        )
    };
    let size = || files_in(&project.cache()).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    for seed in 0..5 {
        project.file("src/app/big", noise(seed, 900_000));
        build("2").succeeds();
        assert!(size() <= 2 << 20);
    }
    build("2").succeeds().says(&["Reusing package 'app'"]);
    project.file("src/app/big", "small");
    build("0").succeeds();
    assert_eq!(size(), 0);
    build("lots").fails_with(&["BOSHPACK_CACHE_LIMIT_MIB must be a whole number"]);
}
