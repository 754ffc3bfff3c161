//! The `job` commands and `release lint`, beside BOSH's Ruby test harness.
//!
//! `BOSH_TEMPLATE_PATH` is the Ruby load path of that harness: `src/bosh-common/lib` of a bosh checkout, and
//! ActiveSupport unless it is an installed gem. `KUBO_RELEASE` is a checkout of kubo-release 0.39.

mod support;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{BOSHPACK, REPOSITORY, Table, Timing, command, median, scratch, wanted, write};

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

fn boshpack(folder: &Path, runs: usize, line: &str) -> Timing {
    median(runs, || {
        let mut boshpack = command(BOSHPACK, folder, folder);
        boshpack.args(line.split(' '));
        boshpack
    })
}

fn harness(release: &Path, job: &str, props: &Path, runs: usize) -> Option<Timing> {
    let load_path = env::var_os("BOSH_TEMPLATE_PATH")?;
    let prepare = || -> Command {
        let mut ruby = command(env::var_os("BOSHPACK_RUBY").unwrap_or("ruby".into()), release, release);
        ruby.env("RUBYLIB", &load_path)
            .arg(format!("{REPOSITORY}/benches/harness.rb"))
            .arg(release)
            .arg(job)
            .arg(props);
        ruby
    };
    Some(median(runs, prepare))
}

fn compared(what: &str, peer: Option<Timing>, ours: Timing) -> [String; 4] {
    let [peers, ratio] = peer.map_or(["not run".to_owned(), String::new()], |peer| [peer.time(), ours.against(&peer)]);
    [what.to_owned(), peers, ours.time(), ratio]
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
    let peer = kubo.as_ref().and_then(|kubo| harness(kubo, "kubelet", &props, 21));
    if let Some(kubo) = &kubo {
        table.row(compared("kubo's kubelet job, ERB", peer, boshpack(kubo, 51, &render)));
    }
    table.row(compared("our kubelet job, Handlebars, against the same", peer, boshpack(repository, 201, &render)));

    let floor = |program: &str, arguments: &str| {
        median(51, || {
            let mut floor = command(program, root, root);
            floor.args(arguments.split(' '));
            floor
        })
    };
    table.row(compared(
        "floor for ERB: Ruby loading that job's libraries",
        peer,
        floor("ruby", "--disable-gems -rerb -ryaml -e0"),
    ));
    table.row(compared("floor for Handlebars: `boshpack --version`", peer, floor(BOSHPACK, "--version")));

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
    let peer = harness(&root.join("erb"), "erb", &root.join("stream.yml"), 7);
    table.row(compared("200 tests of a five-template job, ERB", peer, boshpack(&root.join("erb"), 15, "job test")));
    table.row(compared("the same in Handlebars", peer, boshpack(&root.join("hbs"), 51, "job test")));
}

fn at_scale(root: &Path) {
    let table = Table::start("Job commands by size", ["Command", "Input", "Time", "Peak memory"]);
    let row = |release: &Path, line: &str, input: &str| {
        let timing = boshpack(release, 5, line);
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
