//! What the `s3` and `gcs` blobstores send, and where.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use crate::bucket::KEYS;
use crate::cloud::{CHECKSUM, CONTENT, Cloud, Request, Variables, to_download, to_upload};
use crate::support::{BOSHPACK, bosh_cli};

/// Options, the environment, and where the object `ID` is then looked for. The proxy sees only a host for HTTPS.
const ADDRESSES: &[(&str, Variables, &str)] = &[
    ("bucket_name: bkt", &[("AWS_REGION", "eu-west-1")], "s3.us-east-1.amazonaws.com:443"),
    ("bucket_name: bkt, region: cn-north-1", &[], "s3.cn-north-1.amazonaws.com.cn:443"),
    ("bucket_name: bkt, region: eu-west-1, host_style: true", &[], "bkt.s3.eu-west-1.amazonaws.com:443"),
    ("bucket_name: b.kt, host_style: true", &[], "s3.us-east-1.amazonaws.com:443"),
    ("bucket_name: bkt, host: oss-cn-beijing.aliyuncs.com", &[], "bkt.oss-cn-beijing.aliyuncs.com:443"),
    ("bucket_name: bkt", &[("AWS_ENDPOINT_URL_S3", "http://s3.test")], "http://s3.test/bkt/ID"),
    ("bucket_name: bkt, region: r, host: 'http://s3.test/under'", &[], "http://s3.test/under/bkt/ID"),
    ("bucket_name: bkt, region: r, host: 'http://s3.test', host_style: true", &[], "http://bkt.s3.test/ID"),
    ("bucket_name: bkt, region: r, host: 'http://192.0.2.1', host_style: true", &[], "http://192.0.2.1/bkt/ID"),
    ("bucket_name: bkt, region: r, host: 'http://s3.test', folder_name: /a", &[], "http://s3.test/bkt//a/ID"),
    ("bucket_name: bkt, region: r, host: 'http://s3.test', folder_name: a/", &[], "http://s3.test/bkt/a//ID"),
    (
        "bucket_name: bkt, region: r, host: 'http://s3.test', folder_name: 'é +%'",
        &[],
        "http://s3.test/bkt/%C3%A9%20%2B%25/ID",
    ),
];

fn check_addresses(program: impl AsRef<std::ffi::OsStr>, line: &str) {
    std::thread::scope(|scope| {
        for (options, variables, expected) in ADDRESSES {
            let program = program.as_ref();
            scope.spawn(move || {
                let cloud = Cloud::start();
                cloud.run_program(&to_download("s3", options), program, line, variables);
                assert_eq!(cloud.take()[0].url.split('?').next(), Some(*expected), "{options}");
            });
        }
    });
}

#[test]
fn each_address_and_key_is_the_one_that_bosh_uses() {
    check_addresses(BOSHPACK, "blob sync");
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_uses_those_addresses_and_keys() {
    check_addresses(bosh_cli(), "sync-blobs");
}

#[test]
fn the_region_comes_from_the_host_or_else_the_environment() {
    let cloud = Cloud::start();
    for (host, region) in [
        ("s3-eu-west-1.amazonaws.com", "eu-west-1"),
        ("s3.dualstack.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
        ("s3-external-1.amazonaws.com", "us-east-1"),
        ("oss-cn-beijing-internal.aliyuncs.com", "cn-beijing"),
        ("s3.test", "from-environment"),
    ] {
        let project = to_download("s3", &format!("bucket_name: bkt, host: {host}, use_ssl: false, {KEYS}"));
        cloud.run(&project, "blob sync", &[("AWS_REGION", "from-environment")]).succeeds();
        assert!(cloud.take()[0].header("authorization").contains(&format!("/{region}/s3/")), "{host}");
    }
}

#[test]
fn an_object_that_was_stored_without_its_folders_first_slash_is_still_found() {
    let cloud = Cloud::start();
    cloud.answer(|request| (request.url != "/bkt/blobs/ID").then(|| (404, String::new())));
    cloud.run(&to_download("s3", &cloud.local("folder_name: /blobs")), "blob sync", &[]).succeeds();
    cloud.run(&to_download("s3", &cloud.local("folder_name: /other")), "blob sync", &[]).fails_with(&["'/other/ID'"]);
}

/// More options, the size of a blob, and how many PUTs carry it, and whether with a checksum.
const UPLOADS: &[(&str, usize, usize, bool)] = &[
    ("host: s3.test", 6, 1, true),
    ("host: s3.test", 6 << 20, 2, true),
    ("host: s3.test, multipart_upload: false", 6 << 20, 1, true),
    (
        "host: s3.test, request_checksum_calculation_enabled: false, uploader_request_checksum_calculation_enabled: false",
        6 << 20,
        2,
        false,
    ),
    ("host: s3.test, request_checksum_calculation_enabled: false", 6, 1, false),
    ("host: storage.googleapis.com", 6 << 20, 1, false),
    ("host: oss-cn-beijing.aliyuncs.com", 6 << 20, 2, false),
    ("host: objectstorage.zone.test", 6, 1, false),
];

/// The checksum of each PUT, for each of `UPLOADS`.
fn checksums_sent(program: impl AsRef<std::ffi::OsStr>, line: &str) -> Vec<Vec<String>> {
    let cloud = Cloud::start();
    let upload = |(options, size, puts, is_summed): &(&str, usize, usize, bool)| {
        let options = format!("bucket_name: bkt, region: r, use_ssl: false, {KEYS}, {options}");
        cloud.run_program(&to_upload("s3", &options, vec![7; *size]), &program, line, &[]).succeeds();
        let mut requests = cloud.take();
        if *puts > 1 {
            assert_eq!(requests[0].header("x-amz-checksum-algorithm") == "CRC32", *is_summed, "{options}");
            assert_eq!(requests.last().unwrap().text().contains("<ChecksumCRC32>"), *is_summed, "{options}");
        }
        requests.retain(|request| request.method == "PUT");
        requests.sort_by_key(|request| request.body.len());
        let sums: Vec<String> = requests.iter().map(|request| request.header(CHECKSUM).into()).collect();
        assert_eq!((sums.len(), !sums[0].is_empty()), (*puts, *is_summed), "{options}");
        sums
    };
    UPLOADS.iter().map(upload).collect()
}

#[test]
fn uploads_carry_a_checksum_unless_it_is_turned_off_or_the_server_is_known_to_refuse_it() {
    checksums_sent(BOSHPACK, "blob upload");
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_sends_the_same_checksums() {
    assert_eq!(checksums_sent(bosh_cli(), "upload-blobs"), checksums_sent(BOSHPACK, "blob upload"));
}

#[test]
fn a_kms_key_is_sent_or_refused_and_never_dropped() {
    let cloud = Cloud::start();
    let options = cloud.local(&format!("{KEYS}, sse_kms_key_id: key-7"));
    cloud.run(&to_upload("s3", &options, "a"), "blob upload", &[]).fails_with(&["'sse_kms_key_id' needs", "aws:kms"]);
    assert!(cloud.take().is_empty());
    cloud.run(&to_download("s3", &options), "blob sync", &[]).succeeds();

    let options = format!("{options}, server_side_encryption: 'aws:kms', multipart_upload: false");
    cloud.run(&to_upload("s3", &options, "a"), "blob upload", &[]).succeeds();
    assert_eq!(cloud.take()[1].header("x-amz-server-side-encryption-aws-kms-key-id"), "key-7");
}

#[test]
fn an_option_that_has_no_effect_is_named() {
    let cloud = Cloud::start();
    let project = to_download(
        "s3",
        "bucket_name: bkt, port: 9000, use_ssl: false, multipart_upload: false, upload_concurrency: 3",
    );
    project.file("config/private.yml", "blobstore: {provider: gcs, s3: {access_key_id: hunter2}}");
    cloud.run(&project, "blob sync", &[("AWS_ENDPOINT_URL", &cloud.url())]).succeeds().says(&[
        "'port' has no effect without 'host'",
        "'use_ssl' has no effect",
        "'upload_concurrency' has no effect",
        "only config/final.yml can choose the provider",
        "unknown key 's3' in 'blobstore'",
    ]);
    let project = to_download("gcs", "bucket_name: bkt, json_key: hunter2");
    cloud.run(&project, "blob sync", &[]).succeeds().says(&["'json_key' has no effect"]);
}

#[test]
fn each_request_gets_three_attempts_and_says_so() {
    let cloud = Cloud::start();
    let count = |words: &str| cloud.take().iter().filter(|request| request.url.contains(words)).count();
    cloud.answer(|request| request.url.contains("ID").then(|| (503, String::new())));
    for (provider, options) in [("s3", cloud.local(KEYS)), ("gcs", "bucket_name: bkt".to_owned())] {
        let run = cloud.run(&to_download(provider, &options), "blob sync", &[]);
        run.fails_with(&["Trying again to download blob 'a'", "(503)", "tried 3 times"]);
        assert_eq!(count("ID"), 3);
    }
    let project = to_upload("s3", &cloud.local(KEYS), vec![7; 6 << 20]);
    cloud.answer(|request| request.url.contains("partNumber=2").then(|| (500, String::new())));
    cloud.run(&project, "blob upload", &[]).fails_with(&["tried 3 times"]);
    assert_eq!(count("partNumber=2"), 3);

    // S3 can report a failure under the status 200.
    let completes = |request: &Request| request.method == "POST" && request.url.contains("uploadId");
    cloud.answer(move |request| completes(request).then(|| (200, "<Error><Code>InternalError</Code></Error>".into())));
    cloud.run(&project, "blob upload", &[]).fails_with(&["InternalError"]);
    assert!(!project.read("config/blobs.yml").contains("object_id"));
}

#[test]
fn a_server_that_ignores_ranges_still_gives_the_right_bytes() {
    let cloud = Cloud::start();
    cloud.answer(|request| (request.method == "HEAD").then(|| (200, CONTENT.into())));
    let project = to_download("s3", &cloud.local("download_part_size: 4"));
    cloud.run(&project, "blob sync", &[]).succeeds();
    assert_eq!((project.read("blobs/a").as_str(), cloud.take().len()), (CONTENT, 3));
}

#[test]
fn a_silent_server_is_reported_while_it_is_waited_for() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let project = to_download("s3", &format!("bucket_name: bkt, host: 127.0.0.1, port: {port}, use_ssl: false"));
    let mut sync = project.command(BOSHPACK).args(["blob", "sync"]).stderr(Stdio::piped()).spawn().unwrap();
    let first_line = BufReader::new(sync.stderr.take().unwrap()).lines().next();
    sync.kill().and_then(|()| sync.wait()).unwrap();
    assert_eq!(first_line.unwrap().unwrap(), "Still waiting to download blob 'a': no answer for 5 s");
}

#[test]
fn gcs_sends_a_checksum_and_the_customers_key() {
    let cloud = Cloud::start();
    let options = format!("bucket_name: bkt, encryption_key: {}=", "A".repeat(43));
    cloud.run(&to_upload("gcs", &options, CONTENT), "blob upload", &[]).succeeds();
    cloud.run(&to_download("gcs", &options), "blob sync", &[]).succeeds();
    let requests = cloud.take();
    assert_eq!(requests[1].header("content-md5"), "sZRqySSS0jR8YjW00mERhA==");
    for request in &requests[1..] {
        assert_eq!(request.header("x-goog-encryption-key-sha256"), "Zmh6rfhivXdsj8GLjp+OIAiXFIVu4jOzkCpZHQ1fKSU=");
    }
    let short = to_download("gcs", "bucket_name: bkt, encryption_key: hunter2=");
    cloud.run(&short, "blob sync", &[]).fails_with(&["'encryption_key' must be 32 bytes"]);
}
