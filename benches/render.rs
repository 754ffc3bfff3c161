//! The `job` commands and `release lint`, beside BOSH's Ruby test harness.
//!
//! `BOSH_TEMPLATE_PATH` is the Ruby load path of that harness: `src/bosh-common/lib` of a bosh checkout, and
//! ActiveSupport unless it is an installed gem. `KUBO_RELEASE` is a checkout of kubo-release 0.39.

mod support;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use support::{BOSHPACK, REPOSITORY, Table, Timing, command, in_turns, median, scratch, time_of, wanted, write};
use walkdir::WalkDir;

const TESTS: usize = 200;

/// One template in both languages.
const ERB: &str = r#"<% require "json" -%>
name: <%= p("web.name").to_json %>
port: <%= p("web.port") %>
<% if_p("web.proxy") do |proxy| -%>
proxy: <%= proxy.to_json %>
<% end -%>
users:
<% p("web.users").each do |user| -%>
- <%= user.to_json %>
<% end -%>
node: <%= spec.index %>
"#;
const HANDLEBARS: &str = r#"name: {{json (p "web.name")}}
port: {{p "web.port"}}
{{#if_p "web.proxy" as |proxy|}}
proxy: {{json proxy}}
{{/if_p}}
users:
{{#each (p "web.users") as |user|}}
- {{json user}}
{{/each}}
node: {{spec.index}}
"#;

fn boshpack(folder: &Path, line: &str) -> Command {
    let mut boshpack = command(BOSHPACK, folder, folder);
    boshpack.args(line.split(' '));
    boshpack
}

fn ruby(folder: &Path) -> Command {
    command(env::var_os("BOSHPACK_RUBY").unwrap_or("ruby".into()), folder, folder)
}

fn harness(release: &Path, job: &str, props: &Path) -> Option<Timing> {
    let mut ruby = ruby(release);
    ruby.env("RUBYLIB", env::var_os("BOSH_TEMPLATE_PATH")?).arg(format!("{REPOSITORY}/benches/harness.rb"));
    ruby.arg(release).arg(job).arg(props);
    time_of(ruby)
}

/// Ruby with no RubyGems, loading the libraries of kubo's kubelet job and compiling its templates.
fn erb_floor(kubo: &Path) -> Command {
    static OSTRUCT: OnceLock<String> = OnceLock::new();
    let find = "print File.dirname($LOADED_FEATURES.grep(/ostruct.rb/).last)";
    let find = || ruby(kubo).args(["-rostruct", "-e", find]).output().expect("Ruby").stdout;
    let folder = OSTRUCT.get_or_init(|| String::from_utf8_lossy(&find()).into_owned());
    let templates = WalkDir::new(kubo.join("jobs/kubelet/templates")).into_iter().flatten();
    let mut ruby = ruby(kubo);
    ruby.args(["--disable-gems", "-EUTF-8", "-I", folder, &format!("{REPOSITORY}/benches/floor.rb")]);
    ruby.args(templates.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path));
    ruby
}

fn compared(what: &str, peer: Option<Timing>, ours: Option<Timing>) -> [String; 4] {
    let time = |timing: Option<Timing>| timing.map_or("not run".to_owned(), |timing| timing.time());
    let ratio = ours.zip(peer).map(|(ours, peer)| ours.against(&peer));
    [what.to_owned(), time(peer), time(ours), ratio.unwrap_or_default()]
}

/// A job with `templates` copies of the template, in the language that `extension` names.
fn write_job(release: &Path, name: &str, extension: &str, templates: usize) {
    let mut spec =
        format!("name: {name}\npackages: [{}]\ntemplates:\n", if extension == "hbs" { "boshpack" } else { "" });
    for index in 0..templates {
        write(
            release.join(format!("jobs/{name}/templates/t{index}.{extension}")),
            if extension == "hbs" { HANDLEBARS } else { ERB },
        );
        spec += &format!("  t{index}.{extension}: config/t{index}.yml\n");
    }
    spec += "properties:\n  web.name: {}\n  web.port: {default: 80}\n  web.proxy: {}\n  web.users: {default: [root]}\n";
    write(release.join(format!("jobs/{name}/spec")), spec);
    write(release.join(format!("jobs/{name}/monit")), "");
}

fn against_the_harness(root: &Path) {
    let table = Table::start("Rendering", ["Work", "BOSH's Ruby harness", "boshpack", "Faster"]);
    let (repository, props) = (Path::new(REPOSITORY), PathBuf::from(format!("{REPOSITORY}/examples/kubelet.yml")));
    let render = format!("job render kubelet --props {}", props.display());
    let kubo = env::var_os("KUBO_RELEASE").map(PathBuf::from);
    let [peer, erb, erb_floor, handlebars, start] = in_turns(
        101,
        [
            &|| harness(kubo.as_ref()?, "kubelet", &props),
            &|| time_of(boshpack(kubo.as_ref()?, &render)),
            &|| time_of(erb_floor(kubo.as_ref()?)),
            &|| time_of(boshpack(repository, &render)),
            &|| time_of(boshpack(repository, "--version")),
        ],
    );
    table.row(compared("kubo's kubelet job, ERB", peer, erb));
    table.row(compared("floor for ERB: Ruby loads that job's libraries and compiles it", peer, erb_floor));
    table.row(compared("our kubelet job, Handlebars, against the same", peer, handlebars));
    table.row(compared("floor for Handlebars: `boshpack --version`", peer, start));

    let each: Vec<_> = (0..TESTS)
        .map(|n| format!("{{web: {{name: site-{n}, port: {n}, proxy: p{n}, users: [a, b, c{n}]}}}}"))
        .collect();
    write(root.join("stream.yml"), each.iter().map(|props| format!("--- {props}\n")).collect::<String>());
    for language in ["erb", "hbs"] {
        let tests = each
            .iter()
            .enumerate()
            .map(|(n, props)| format!("- {{it: t{n}, props: {props}, expect: [{{contains: site-{n}}}]}}\n"));
        let suite = format!("job: {language}\nfile: config/t0.yml\ntests:\n{}", tests.collect::<String>());
        write(root.join(language).join(format!("spec/{language}_test.yml")), suite);
        write_job(&root.join(language), language, language, 5);
    }
    let tests = |language: &str| time_of(boshpack(&root.join(language), "job test"));
    let peer = || harness(&root.join("erb"), "erb", &root.join("stream.yml"));
    let [peer, erb, handlebars] = in_turns(21, [&peer, &|| tests("erb"), &|| tests("hbs")]);
    table.row(compared("200 tests of a five-template job, ERB", peer, erb));
    table.row(compared("the same in Handlebars", peer, handlebars));
}

fn at_scale(root: &Path) {
    let table = Table::start("Job commands by size", ["Command", "Input", "Time", "Peak memory"]);
    let row = |release: &Path, line: &str, input: &str| {
        let timing = median(5, || boshpack(release, line));
        table.row([
            format!("`{}`", line.split(" --").next().unwrap_or(line)),
            input.to_owned(),
            timing.time(),
            timing.memory(),
        ]);
    };
    for line in ["release lint", "job test", "job list", "job docs", "job bundle kubelet --out target/tmp/kubelet.tgz"]
    {
        row(Path::new(REPOSITORY), line, "this repository");
    }
    if let Some(kubo) = env::var_os("KUBO_RELEASE") {
        row(kubo.as_ref(), "release lint", "kubo 0.39");
    }
    for jobs in [100, 1000] {
        let release = root.join(format!("jobs-{jobs}"));
        (0..jobs).for_each(|index| write_job(&release, &format!("job{index}"), "erb", 3));
        for line in ["release lint", "job list", "job docs"] {
            row(&release, line, &format!("{jobs} jobs, {} ERB templates", jobs * 3));
        }
    }
    for count in [500, 5000] {
        let release = root.join(format!("properties-{count}"));
        let lines = |line: fn(usize) -> String| (0..count).map(line).collect::<String>();
        write(release.join("props.yml"), format!("group:\n{}", lines(|n| format!("  p{n}: {n}\n"))));
        for (extension, schema, template) in [
            ("erb", "", lines(|n| format!("<%= p('group.p{n}') %>\n"))),
            ("hbs", "schema: port", lines(|n| format!("{{{{p \"group.p{n}\"}}}}\n"))),
        ] {
            let properties: String = (0..count).map(|n| format!("  group.p{n}: {{{schema}}}\n")).collect();
            let job = release.join("jobs").join(extension);
            write(
                job.join("spec"),
                format!("name: {extension}\ntemplates: {{t.{extension}: t}}\nproperties:\n{properties}"),
            );
            write(job.join(format!("templates/t.{extension}")), template);
        }
        row(&release, "job render erb --props props.yml", &format!("{count} properties"));
        row(&release, "job render hbs --props props.yml", &format!("{count} typed properties"));
    }
}

fn main() {
    let root = scratch();
    if wanted("harness") {
        against_the_harness(root.path());
    }
    if wanted("scale") {
        at_scale(root.path());
    }
}
