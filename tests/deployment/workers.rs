//! ERB renders in several Ruby processes, and gives what one process gives.

use std::collections::BTreeSet;

use crate::support::{Project, Run};

/// A group of `instances` with a job for each template, named `j0`, `j1` and so on.
fn group_of(instances: usize, templates: &[&str]) -> Project {
    let project = Project::new();
    project.file("config/final.yml", "name: demo");
    let mut jobs = Vec::new();
    for (number, template) in templates.iter().enumerate() {
        project.file(&format!("jobs/j{number}/spec"), format!("name: j{number}\ntemplates: {{out.erb: out}}"));
        project.file(&format!("jobs/j{number}/templates/out.erb"), template);
        jobs.push(format!("{{name: j{number}, release: demo}}"));
    }
    let manifest = format!(
        "name: d
releases: [{{name: demo, version: latest}}]
stemcells: [{{alias: s, os: ubuntu-jammy, version: '1'}}]
update: {{canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}}
instance_groups:
- {{name: g, instances: {instances}, azs: [z1], vm_type: v, stemcell: s, networks: [{{name: net}}], jobs: [{}]}}",
        jobs.join(", ")
    );
    project.file("m.yml", manifest);
    project
}

fn render(project: &Project, threads: usize) -> Run {
    project.run(&format!("--parallel {threads} deployment render m.yml --release . --json"))
}

/// What each template wrote, instance by instance.
fn outputs(project: &Project, threads: usize) -> Vec<String> {
    let listing = render(project, threads).succeeds().json();
    let files = listing["files"].as_array().unwrap().iter().filter(|file| file["destination"] == "out");
    files.map(|file| file["content"].as_str().unwrap().to_owned()).collect()
}

fn processes(project: &Project, threads: usize) -> usize {
    BTreeSet::from_iter(outputs(project, threads)).len()
}

#[test]
#[ignore = "needs Ruby"]
fn much_work_gets_a_process_for_each_thread_and_no_more() {
    let own_helpers = [
        "<% def pid = $$; LIMIT = 1 %><%= pid %>",
        "<% require 'json'; def pid = Process.pid; class Peer; def name = 1; end %><%= pid %>",
        "<% name; limit = 1; [1].each { |pid| pid } %><%= $$ %>",
    ];
    let many = group_of(400, &own_helpers);
    assert_eq!([processes(&many, 1), processes(&many, 3)], [1, 3]);
    assert_eq!(processes(&group_of(4, &["<% sleep 0.3 %><%= $$ %>"]), 2), 2);
}

#[test]
#[ignore = "needs Ruby"]
fn output_and_faults_do_not_depend_on_the_number_of_processes() {
    let sound =
        group_of(300, &["<%= index %>", "<% def f = spec.id %><%= f %>", "<%= send('to_js' + 'on').size > 0 %>"]);
    assert_eq!(outputs(&sound, 4), outputs(&sound, 1));
    let faulty = group_of(400, &["<%= p('a') if index % 7 == 3 %>", "<%= TCPSocket %>", "<%= Nope if index > 200 %>"]);
    let told = render(&faulty, 4).fails_with(&["g/3, g/10, g/17 and 54 more", "g/201, g/202"]).never_shows("TCPSocket");
    assert_eq!(told.stderr, render(&faulty, 1).stderr);
}

#[test]
#[ignore = "needs Ruby"]
fn what_a_job_leaves_behind_reaches_later_jobs_in_the_manifests_order() {
    for (leaves, takes) in [
        ("eval(\"def last = #{index}\")", "last"),
        ("LAST = index", "LAST"),
        ("def own = index", "own"),
        ("class Box; end; def own = index", "send(:own)"),
        ("$count = ($count || -1) + 1", "$count"),
        ("(SEEN ||= []) << 1", "SEEN.size - 1"),
        ("class ::Integer; def same = self; end", "index.same"),
        ("Integer.class_eval { def same = self }", "index.same"),
        ("ENV['LAST'] = index.to_s", "ENV['LAST']"),
        ("require 'prettyprint'", "PrettyPrint.format { |text| text.text(index.to_s) }.to_s.delete('\"')"),
    ] {
        let project = group_of(400, &[&format!("<% {leaves} %>"), &format!("<%= {takes} %>")]);
        let expected: Vec<_> = (0..400).flat_map(|index| [String::new(), index.to_string()]).collect();
        assert_eq!(outputs(&project, 4), expected, "{leaves}");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_method_that_comes_too_late_is_missing_on_the_first_instance_alone() {
    let project = group_of(400, &["<%= late %>", "<% def late = 1 %>"]);
    render(&project, 4).fails_with(&["undefined variable or method 'late'", "on g/0 ("]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_diff_keeps_what_one_state_leaves_behind_from_the_other() {
    let (old, new) =
        (group_of(3, &["<% def size = 1 %>", "<%= size %>"]), group_of(3, &["<% def size = 2 %>", "<%= size %>"]));
    let run = old.run(&format!("deployment diff m.yml --old-release . --new-release {}", new.root().display()));
    run.succeeds().prints(&["g/0-2: restart", "j1: file out changes"]);
}
