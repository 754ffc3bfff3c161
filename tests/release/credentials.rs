//! Whose credentials a transfer uses. A mistake in naming them must never lead to acting as the VM.

use std::ffi::OsStr;

use crate::bucket::KEYS;
use crate::cloud::{Cloud, Variables, to_download, to_upload};
use crate::fixture::Release;
use crate::support::{BOSHPACK, Project, bosh_cli};

const AMBIENT: &str = "credentials_source: env_or_profile";

const CREDENTIALS: &str = "\
[default]
aws_access_key_id = DEFAULT
aws_secret_access_key = hunter2
[ci] # a comment\r
aws_access_key_id=CI\r
aws_secret_access_key=hunter2 ; another\r
[half]
aws_access_key_id = HALF
";

const CONFIG: &str = r#"
[profile configured]
s3 =
  aws_access_key_id = NESTED
aws_access_key_id = CONFIGURED
aws_secret_access_key = hunter2
[profile role]
role_arn = arn:aws:iam::123456789012:role/uploader
source_profile = ci
[profile process]
credential_process = cat ../process.json
[profile empty]
region = eu-west-1
[profile sso]
sso_session = company
[profile loop]
role_arn = arn:aws:iam::123456789012:role/uploader
source_profile = loop
"#;

fn with_profiles(cloud: &Cloud, options: &str) -> Project {
    let project = to_download("s3", &cloud.local(options));
    project.file("../home/.aws/credentials", CREDENTIALS).file("../home/.aws/config", CONFIG).file("../token", "jwt");
    project.file("../process.json", r#"{"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "hunter2"}"#);
    project
}

fn check_signers(program: impl AsRef<OsStr>, line: &str) {
    let cloud = Cloud::start();
    let container = format!("{}/container", cloud.url());
    let role = "arn:aws:iam::123456789012:role/uploader";
    let assuming = format!("{KEYS}, assume_role_arn: '{role}'");
    // Options, the environment, and the keys that sign any request for a role and then the download.
    let cases: &[(&str, Variables, &[&str])] = &[
        (AMBIENT, &[], &["DEFAULT"]),
        (AMBIENT, &[("AWS_ACCESS_KEY_ID", "ENV"), ("AWS_SECRET_ACCESS_KEY", "hunter2")], &["ENV"]),
        (AMBIENT, &[("AWS_ACCESS_KEY_ID", ""), ("AWS_PROFILE", "ci")], &["CI"]),
        (AMBIENT, &[("AWS_DEFAULT_PROFILE", "configured")], &["CONFIGURED"]),
        (AMBIENT, &[("AWS_PROFILE", "role")], &["CI", "ROLE"]),
        (AMBIENT, &[("AWS_PROFILE", "process")], &["PROCESS"]),
        (AMBIENT, &[("AWS_WEB_IDENTITY_TOKEN_FILE", "../token"), ("AWS_ROLE_ARN", role)], &["ROLE"]),
        (AMBIENT, &[("AWS_PROFILE", "empty"), ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container)], &["CONTAINER"]),
        (AMBIENT, &[("AWS_PROFILE", "empty")], &["VM"]),
        (&assuming, &[], &["tester", "ROLE"]),
    ];
    for (options, variables, expected) in cases {
        cloud.run_program(&with_profiles(&cloud, options), &program, line, variables).succeeds();
        let requests = cloud.take();
        let signers: Vec<&str> = requests.iter().map(|request| request.signer()).filter(|id| !id.is_empty()).collect();
        assert_eq!(signers, *expected, "{options} {variables:?}");
        let download = requests.last().unwrap();
        if ["ROLE", "CONTAINER", "VM"].contains(&download.signer()) {
            assert_eq!(download.header("x-amz-security-token"), format!("{}-token", download.signer()));
        }
        if download.signer() == "ROLE" {
            assert!(requests[0].text().contains("RoleArn=arn%3Aaws%3Aiam%3A%3A123456789012%3Arole%2Fuploader"));
        }
    }
}

#[test]
fn amazons_keys_are_found_in_the_order_of_its_own_library() {
    check_signers(BOSHPACK, "blob sync");
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_finds_the_same_keys() {
    check_signers(bosh_cli(), "sync-blobs");
}

#[test]
fn amazon_credentials_that_are_named_and_unusable_stop_the_transfer() {
    let cloud = Cloud::start();
    let project = with_profiles(&cloud, AMBIENT);
    for (variable, phrase) in [
        (("AWS_PROFILE", "cj"), "there is no AWS profile 'cj'"),
        (("AWS_PROFILE", "half"), "has only one of"),
        (("AWS_PROFILE", "sso"), "single sign-on"),
        (("AWS_PROFILE", "loop"), "its own 'source_profile'"),
        (("AWS_SECRET_ACCESS_KEY", "hunter2"), "only one of AWS_ACCESS_KEY_ID"),
        (("AWS_WEB_IDENTITY_TOKEN_FILE", "../token"), "AWS_ROLE_ARN is not"),
    ] {
        cloud.run(&project, "blob sync", &[variable]).fails_with(&[phrase]);
    }
    let disabled = [("AWS_PROFILE", "empty"), ("AWS_EC2_METADATA_DISABLED", "true")];
    cloud.run(&project, "blob sync", &disabled).fails_with(&["no AWS credentials"]);
    let keyless = to_download("s3", &cloud.local("assume_role_arn: role"));
    cloud.run(&keyless, "blob sync", &[]).fails_with(&["'assume_role_arn' needs credentials"]);
    assert!(cloud.take().is_empty());
}

#[test]
fn a_role_is_assumed_once_for_all_transfers_until_its_keys_expire() {
    let cloud = Cloud::start();
    let requests_for_role = |expiry: &'static str| {
        cloud.answer(move |request| {
            let keys = "<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey>";
            (request.url == "/").then(|| (200, format!("<Keys>{keys}<Expiration>{expiry}</Expiration></Keys>")))
        });
        let project = to_upload("s3", &cloud.local(&format!("{KEYS}, assume_role_arn: role")), "a");
        cloud.run(project.blob("b", "b"), "blob upload", &[]).succeeds();
        cloud.take().iter().filter(|request| request.url == "/").count()
    };
    assert_eq!((requests_for_role("2099-01-01T00:00:00Z"), requests_for_role("2020-01-01T00:00:00Z")), (1, 2));

    cloud.answer(|_| Some((403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>".into())));
    let project = to_download("s3", &cloud.local(&format!("{KEYS}, assume_role_arn: role")));
    cloud.run(&project, "blob sync", &[]).fails_with(&["cannot assume the role role", "AccessDenied"]);
    assert_eq!(cloud.take().len(), 1);
}

#[test]
fn google_credentials_are_used_or_refused_by_name() {
    let cloud = Cloud::start();
    let upload = |file: Option<&str>| {
        let project = to_upload("gcs", "bucket_name: bkt", "a");
        let named = file
            .map(|text| project.file("../key.json", text))
            .map(|_| ("GOOGLE_APPLICATION_CREDENTIALS", "../key.json"));
        cloud.run(&project, "blob upload", named.as_slice())
    };
    let login = format!(
        r#"{{"type": "authorized_user", "client_id": "c", "client_secret": "hunter2", "refresh_token": "r", "token_uri": "{}/token"}}"#,
        cloud.url()
    );
    for (file, first) in [(None, "/computeMetadata/v1/"), (Some(&*login), "/token")] {
        upload(file).succeeds();
        let requests = cloud.take();
        assert!(requests[0].url.starts_with(first), "{requests:?}");
        assert_eq!(requests[1].header("authorization"), "Bearer granted");
    }
    for kind in ["external_account", "impersonated_service_account"] {
        upload(Some(&format!(r#"{{"type": "{kind}", "secret": "hunter2"}}"#))).fails_with(&[kind, "key.json"]);
    }
    upload(Some("hunter2")).fails_with(&["key.json is not a usable key"]);
    let project = to_upload("gcs", "bucket_name: bkt", "a");
    cloud.run(&project, "blob upload", &[("GOOGLE_APPLICATION_CREDENTIALS", "gone.json")]).fails_with(&["gone.json"]);
    assert!(cloud.take().is_empty());
}
