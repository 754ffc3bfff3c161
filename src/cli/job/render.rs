//! `job render`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Source;
use crate::check::explain::{Explanation, ValueSource, explain};
use crate::cli::Output;
use crate::cli::output::{add_content, counted, table, with_heading};
use crate::cli::variables::VariableArgs;
use crate::fault::{Fault, Faults, Result};
use crate::job::{self, Inputs, RenderedFile, Renderer};
use crate::template::{MASK, handlebars};
use crate::yaml::{self, Node};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The job's name
    pub(super) job: String,
    /// The job's properties, as a manifest has them; repeat it to merge later files over earlier ones
    #[arg(long, value_name = "FILE")]
    pub(super) props: Vec<PathBuf>,
    /// The links that it consumes, each as NAME: {instances: […], properties: {…}, address: …}
    #[arg(long, value_name = "FILE")]
    pub(super) links: Option<PathBuf>,
    /// Fields of `spec`, such as index or az, to use in place of the made-up ones
    #[arg(long, value_name = "FILE")]
    pub(super) instance: Option<PathBuf>,
    #[command(flatten)]
    pub(super) source: Source,
    /// Write the files below this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Only the file with this destination, byte for byte
    #[arg(long, value_name = "DEST")]
    file: Option<String>,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Run Handlebars templates as a director does: compiled to ERB, on Ruby
    #[arg(long)]
    as_director: bool,
    /// Show each property's value and where it came from, instead of the files
    #[arg(long, conflicts_with_all = ["out", "file"])]
    explain: bool,
    /// With --explain, show supplied and secret values too
    #[arg(long, requires = "explain")]
    no_redact: bool,
    /// Render again whenever an input is saved
    #[arg(long)]
    pub(super) watch: bool,
    #[command(flatten)]
    pub(super) variables: VariableArgs,
}

/// The properties, the links and the instance, each null if not given.
fn read_inputs(arguments: &Arguments, warnings: &mut Faults) -> Result<[Node; 3]> {
    let paths = arguments.props.iter().map(Some).chain([arguments.links.as_ref(), arguments.instance.as_ref()]);
    let read = paths.map(|path| path.map_or(Ok(Node::default()), |path| yaml::read_authored(path, warnings)));
    let mut documents = Faults::gather(read)?;
    arguments.variables.substitute(&mut documents, warnings)?;
    let (instance, links) = (documents.pop().unwrap_or_default(), documents.pop().unwrap_or_default());
    let (mut props, mut faults) = (Node::default(), Faults::new());
    for document in documents.into_iter().filter(|document| !document.is_null()) {
        if faults.keep(document.want_map("a props file")).is_some() {
            props.deep_merge(document);
        }
    }
    faults.or([props, links, instance])
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<()> {
    let (mut faults, renderer) = (Faults::new(), Renderer::new(arguments.as_director));
    let release = arguments.source.open()?;
    let job = faults.keep(release.job(&arguments.job));
    if job.as_ref().is_some_and(|job| renderer.needs_ruby(job) && !arguments.explain) {
        renderer.ruby.start_early(1);
    }
    let documents = read_inputs(arguments, &mut faults);
    let (Some([props, links, instance]), Some(job)) = (faults.keep(documents), job) else {
        return Err(faults);
    };

    faults.extend(release.warnings.clone());
    faults.extend(job.spec.warnings.clone());
    let properties = job.bind(&props, &mut faults);
    let links = job::links_from(&links, &job, &mut faults);
    let instance =
        job::override_instance(&job::made_up_instance(&job, &release.name, &release.version), &instance, &mut faults);
    let inputs = Inputs { properties: &properties, links: &links, spec: &instance };
    let settled = |faults: Faults| {
        let faults = if arguments.strict { faults.strict() } else { faults }.distinct();
        if faults.has_errors() { Err(faults) } else { Ok(faults) }
    };
    if arguments.explain {
        faults.extend(job.faults.clone());
        let explanations = explain(&job, &inputs, &mut faults);
        // The table helps most when something is wrong, so only JSON, which must be one document, goes without it.
        let outcome = settled(faults);
        if outcome.is_ok() || !output.json {
            print_explanations(&explanations, arguments.no_redact, output)?;
        }
        return outcome.map(|warnings| output.faults(&warnings));
    }

    let (mut files, found) = renderer.render_what_it_can(&job, &inputs);
    faults.extend(found);
    faults.extend(job.missing_monit().map(Fault::into_warning));
    output.faults(&settled(faults)?);
    output.faults(&renderer.ruby.notices());
    if let Some(wanted) = &arguments.file {
        let destinations: Vec<_> = files.iter().map(|file| file.destination.clone()).collect();
        files.retain(|file| Path::new(&file.destination) == Path::new(wanted.trim_start_matches("./")));
        if files.is_empty() {
            let fault = Fault::new(format!("job '{}' writes no {wanted}", arguments.job));
            return Err(fault
                .help(format!("it writes {}", destinations.join(", ")))
                .suggesting(wanted, &destinations)
                .into());
        }
    }
    deliver(&files, arguments, output)
}

fn deliver(files: &[RenderedFile], arguments: &Arguments, output: &Output) -> Result<()> {
    if let Some(folder) = &arguments.out {
        job::write_files(folder, files)?;
        output.status(format!("Wrote {} to {}", counted(files.len(), "file"), folder.display()));
    }
    if output.json {
        let as_json = |file: &RenderedFile| {
            let mut entry =
                json!({ "destination": file.destination, "mode": format!("{:04o}", file.mode), "content": null });
            if arguments.out.is_none() {
                add_content(&mut entry, &file.content);
            }
            entry
        };
        return output.result(|| files.iter().map(as_json).collect(), String::new);
    }
    let printed = files.iter().filter(|_| arguments.out.is_none()).map(|file| match arguments.file {
        Some(_) => file.content.clone(),
        None => with_heading(&file.destination, &file.content),
    });
    output.bytes(&printed.collect::<Vec<_>>().join(&b'\n'))
}

fn print_explanations(explanations: &[Explanation], no_redact: bool, output: &Output) -> Result<()> {
    let is_masked = |row: &Explanation| row.is_private && !no_redact && !row.value.is_null();
    let source = |row: &Explanation| match row.source {
        ValueSource::Supplied => "supplied",
        ValueSource::Merged => "merged",
        ValueSource::Default => "default",
        ValueSource::Computed => "computed",
        ValueSource::Unset => "unset",
    };
    let as_json = |row: &Explanation| {
        json!({
            "name": row.name,
            "value": (!is_masked(row)).then_some(&row.value),
            "redacted": is_masked(row),
            "type": row.value.type_name().trim_start_matches("a "),
            "source": source(row),
            "file": row.at.file,
            "line": row.at.line,
            "reads": row.reads,
        })
    };
    let as_row = |row: &Explanation| {
        let reads = if row.reads.is_empty() { String::new() } else { format!(" (from {})", row.reads.join(", ")) };
        let value =
            if is_masked(row) { format!("{MASK} ({})", row.value.type_name()) } else { handlebars::json(&row.value) };
        [row.name.clone(), source(row).to_owned(), row.at.moved(row.at.line as usize, 0).to_string(), value + &reads]
    };
    output.result(
        || explanations.iter().map(as_json).collect(),
        || table(["Property", "Source", "Where", "Value"], explanations.iter().map(as_row)),
    )
}
