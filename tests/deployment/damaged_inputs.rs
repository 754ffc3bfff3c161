//! Manifests and configs with any one value replaced, and runs that are cut short.

use std::process::Stdio;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value as Json, json};

use crate::shop::{self, MANIFEST, shop};
use crate::support::{BOSHPACK, seeded};

const FULL: [(&str, &str); 9] = [
    ("/features?", "{use_dns_addresses: true, use_tmpfs_config: true}"),
    ("/variables?", "[{name: pw, type: password, options: {length: 5}}]"),
    ("/addons?", "[{name: a, jobs: [], include: {azs: [z1], jobs: [{name: db, release: demo}], stemcell: [{os: x}]}}]"),
    ("/db/networks", "[{name: default, default: [dns, gateway], static_ips: [10.1.1.10, 10.1.2.10]}, {name: cloudy}]"),
    ("/db/jobs/0/provides?", "{conn: {as: main, shared: true}}"),
    ("/db/jobs/0/custom_provider_definitions?", "[{name: more, type: x, properties: [port]}]"),
    ("/web/jobs/0/consumes?", "{store: {from: main, network: cloudy, ip_addresses: false}}"),
    ("/web/persistent_disks?", "[{name: data, type: 1GB}]"),
    ("/web/migrated_from?", "[{name: front}]"),
];

fn pointers(value: &Json, path: &str, found: &mut Vec<String>) {
    found.push(path.to_owned());
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    for (key, child) in items.chain(value.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child))) {
        pointers(child, &format!("{path}/{key}"), found);
    }
}

fn junk() -> impl Strategy<Value = Json> {
    let values = json!([
        null,
        true,
        0,
        -1,
        3,
        1.5,
        "",
        "db",
        "z2",
        "public",
        "nil",
        "../é",
        "((x))",
        "::/0",
        [],
        {},
        [null],
        [{}]
    ]);
    select(values.as_array().unwrap().clone())
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_one_wrong_value_gives_a_result_or_a_fault(place: Index, junk in junk(), is_old: bool) {
        let project = shop();
        shop::ops(&project, "full.yml", &FULL);
        let mut documents = json!(["shop.yml -o full.yml", "cloud.yml"].map(|arguments| {
            project.run(&format!("deployment int --json {arguments}")).succeeds().json()
        }));
        project.file("good.yml", documents[0].to_string());
        let mut places = Vec::new();
        (0..2).for_each(|number| pointers(&documents[number], &format!("/{number}"), &mut places));
        *documents.pointer_mut(&places[place.index(places.len())]).unwrap() = junk;
        project.file("bad.yml", documents[0].to_string()).file("bad-cloud.yml", documents[1].to_string());
        let states = match is_old {
            true => "bad.yml good.yml --old-cloud-config bad-cloud.yml --new-cloud-config cloud.yml",
            false => "good.yml bad.yml --old-cloud-config cloud.yml --new-cloud-config bad-cloud.yml",
        };
        let run = project.run(&format!("deployment diff {states} --release demo"));
        prop_assert!(run.code == Some(0) || (run.code == Some(1) && run.stderr.contains("error")), "{run:?}");
    }
}

#[test]
fn an_interrupted_render_leaves_nothing() {
    let project = shop();
    project.file("shop.yml", MANIFEST.replace("instances: 3", "instances: 90000"));
    let line = "deployment render shop.yml --release demo --out out";
    let mut child = project.command(BOSHPACK).args(line.split(' ')).stderr(Stdio::null()).spawn().unwrap();
    while walkdir::WalkDir::new(project.path("out")).into_iter().take(200).count() < 200 {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it wrote anything");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 0);
}
