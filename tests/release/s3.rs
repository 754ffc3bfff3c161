//! The `s3` and `gcs` blobstores, against a real S3 server. GCS's XML API has the same requests.

use std::fs;

use serde_json::json;

use crate::bucket::{Answer, Bucket, KEYS};
use crate::fixture::{Release, files_in, noise, release};
use crate::support::{BOSHPACK, Project, Run};

const LARGE: usize = 11_000_000;

fn served(bucket: &Bucket, private: &str, size: usize) -> Project {
    let project = release();
    bucket.serve(&project, private);
    project.blob("app/a", noise(1, size));
    project
}

#[track_caller]
fn assert_blob_is(project: &Project, size: usize) {
    assert!(fs::read(project.path("blobs/app/a")).unwrap() == noise(1, size));
}

#[test]
#[ignore = "needs rclone"]
fn a_whole_cycle_works_with_static_keys_and_large_uploads_are_multipart() {
    let bucket = Bucket::start(true);
    let project = served(&bucket, &format!("{KEYS}, folder_name: 'team/é +%'"), LARGE);
    project.blob("app/empty", "").run("blob upload").succeeds();
    assert_eq!(bucket.requests("partnumber="), 3);
    let first = project.bytes(&project.build("--final"));
    assert_eq!(files_in(&bucket.folder().join("team/é +%")).len(), 5);

    project.remove("blobs").remove(project.cache()).remove(".boshpack");
    assert!(project.bytes(&project.build("releases/demo/demo-1.yml")) == first);
    project.run("blob sync").succeeds();
    assert_blob_is(&project, LARGE);
}

#[test]
#[ignore = "needs rclone"]
fn keys_come_from_the_environment_or_a_profile_and_reading_needs_none() {
    let bucket = Bucket::start(true);
    let project = served(&bucket, "credentials_source: env_or_profile", 100);
    // If the keys were missed, the look-up of a VM's own would stay on loopback.
    let with = |line: &str, variables: &[(&str, &str)]| {
        let mut command = project.command(BOSHPACK);
        Run::of(
            command
                .args(line.split(' '))
                .envs(variables.to_vec())
                .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:9"),
        )
    };
    with("blob upload", &[("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", "hunter2")]).succeeds();
    let profiles =
        "[default]\naws_access_key_id = other\n[ci]\r\naws_access_key_id = tester\r\naws_secret_access_key=hunter2\r\n";
    project.remove("blobs").file("../home/.aws/credentials", profiles);
    with("blob sync", &[("AWS_PROFILE", "ci")]).succeeds();

    let public = Bucket::start(false);
    let object = &files_in(&bucket.folder())[0];
    fs::copy(object, public.folder().join(object.file_name().unwrap())).unwrap();
    public.serve(project.remove("blobs"), "");
    project.run("blob sync").succeeds();
    assert_eq!((public.requests("get "), public.requests("authorization")), (1, 0));
}

#[test]
#[ignore = "needs rclone"]
fn transfer_options_reach_the_server() {
    let bucket = Bucket::start(true);
    let encrypted = served(&bucket, &format!("{KEYS}, server_side_encryption: 'aws:kms', sse_kms_key_id: key-7"), 100);
    encrypted.run("blob upload").succeeds();
    assert_eq!(bucket.requests("x-amz-server-side-encryption: aws:kms"), 1);
    assert_eq!(bucket.requests("x-amz-server-side-encryption-aws-kms-key-id: key-7"), 1);

    let project = served(&bucket, &format!("{KEYS}, multipart_upload: false, download_part_size: 4000000"), LARGE);
    project.run("blob upload").succeeds();
    project.remove("blobs").run("blob sync").succeeds();
    assert_eq!((bucket.requests("partnumber="), bucket.requests("range: bytes=")), (0, 3));
    assert_blob_is(&project, LARGE);
}

#[test]
#[ignore = "needs rclone"]
fn passing_faults_are_ridden_out() {
    let bucket = Bucket::start(true);
    let project = served(&bucket, KEYS, LARGE);
    bucket.spoil("partnumber=2", 2, Answer::Dropped);
    project.run("blob upload").succeeds();
    for answer in [Answer::CutShort, Answer::Dropped, Answer::WrongBytes] {
        let before = bucket.requests("get ");
        bucket.spoil("get ", 2, answer);
        project.remove("blobs").run("blob sync").succeeds();
        assert_eq!(bucket.requests("get ") - before, 3);
        assert_blob_is(&project, LARGE);
    }
}

#[test]
#[ignore = "needs rclone"]
fn lasting_faults_are_named_and_leave_no_file() {
    let bucket = Bucket::start(true);
    let project = served(&bucket, KEYS, 100_000);
    project.run("blob upload").succeeds();
    let sync_fails_with = |phrase: &str| {
        project.run("blob sync --verbose").fails_with(&["cannot download blob 'app/a'", phrase]).never_shows("hunter");
        assert!(files_in(&project.path("blobs")).is_empty());
    };
    project.remove("blobs");
    for (answer, phrase) in [
        (Answer::WrongBytes, "what arrived has the digest"),
        (Answer::Dropped, "tried 3 times"),
        (Answer::Expired, "ExpiredToken"),
    ] {
        bucket.answer(move |_| answer);
        sync_fails_with(phrase);
    }
    bucket.answer(|_| Answer::AsGiven);
    bucket.serve(&project, &KEYS.replace("hunter2", "hunter3"));
    sync_fails_with("(403)");
    bucket.serve(&project, KEYS);
    fs::remove_file(&files_in(&bucket.folder())[0]).unwrap();
    sync_fails_with("(404)");
}

#[test]
#[ignore = "needs rclone"]
fn a_refused_upload_records_nothing_and_leaves_no_parts() {
    let bucket = Bucket::start(true);
    let project = served(&bucket, KEYS, LARGE);
    project.run("blob upload").succeeds();
    bucket.spoil("partnumber=2", 1, Answer::Forbidden);
    project.commit().run("release build --final").fails_with(&["cannot upload package 'app'", "(403)"]);
    assert_eq!((project.git("status --porcelain").as_str(), bucket.requests("delete ")), ("", 1));
    assert_eq!(project.build("--final")["version"], "1");
}

#[test]
#[ignore = "needs rclone"]
fn gcs_reads_without_credentials_until_it_is_refused() {
    let bucket = Bucket::start(false);
    let project = served(&bucket, "", LARGE);
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
    let key = json!({"private_key": key, "private_key_id": "1", "client_email": "tester@example.com"}).to_string();
    let configure = |json_key: &str| {
        let options = json!({"bucket_name": "blobs", "credentials_source": "static", "json_key": json_key, "storage_class": "NEARLINE"});
        project.file("config/final.yml", json!({"blobstore": {"provider": "gcs", "options": options}}).to_string());
    };
    let run = |line: &str| {
        Run::of(
            project
                .command(BOSHPACK)
                .args(line.split(' '))
                .env("STORAGE_EMULATOR_HOST", format!("127.0.0.1:{}", bucket.port)),
        )
    };
    configure(&key);
    run("blob upload").succeeds();
    assert_eq!(bucket.requests("x-goog-storage-class: nearline"), 1);

    configure("\"hunter2\"");
    project.remove("blobs");
    run("blob sync").succeeds();
    bucket.answer(|head| if head.contains("authorization: bearer ey") { Answer::AsGiven } else { Answer::Forbidden });
    project.remove("blobs");
    run("blob sync").fails_with(&["not a usable key"]).never_shows("hunter2");
    configure(&key);
    run("blob sync").succeeds();
    assert_blob_is(&project, LARGE);
}
