//! Renderings recorded from a real director.

use serde_json::Value;

use crate::support::{Project, recorded_cases};

#[test]
#[ignore = "needs Ruby"]
fn every_case_gives_what_the_director_gave() {
    let cases = recorded_cases("render");
    assert!(cases.len() >= 39);
    for case in cases {
        println!("{}", case["name"]);
        let text = |key: &str| case[key].as_str().unwrap();
        let job = text("spec").lines().find_map(|line| line.strip_prefix("name: ")).unwrap();
        let project = Project::new();
        project.file(&format!("jobs/{job}/spec"), text("spec")).file(&format!("jobs/{job}/monit"), "");
        for (name, content) in case["templates"].as_object().unwrap() {
            project.file(&format!("jobs/{job}/templates/{name}"), content.as_str().unwrap());
        }
        project.file("props.yml", text("props")).file("links.json", case["links"].to_string());
        let run = project.run(&format!("job render {job} --props props.yml --links links.json --out out"));
        if let Some(words) = case["error"].as_array() {
            run.fails_with(&words.iter().filter_map(Value::as_str).collect::<Vec<_>>());
            assert!(!project.path("out").exists());
            continue;
        }
        run.succeeds();
        for (name, content) in case["expect"].as_object().unwrap() {
            assert_eq!(project.read(&format!("out/{name}")), content.as_str().unwrap());
        }
    }
}
