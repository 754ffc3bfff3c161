//! `deployment render`.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::inputs::{ScopeArgs, StateArgs};
use crate::cli::output::{add_content, counted, with_heading};
use crate::cli::{Outcome, Output};
use crate::deployment::{Deployment, DeploymentState, OutputFolder, Unit};
use crate::fault::{Faults, Result};
use crate::interpolate::Declared;
use crate::job::{RenderedFile, Renderer};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The deployment's manifest, or - for standard input
    manifest: PathBuf,
    /// Write each file at DIR/GROUP/INDEX/JOB/DESTINATION, instead of printing it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run Handlebars templates as a director does: compiled to ERB, on Ruby
    #[arg(long)]
    as_director: bool,
    /// Give declared variables that have no value throwaway ones, and save none
    #[arg(long)]
    stand_ins: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    scope: ScopeArgs,
}

/// What one job on one instance adds to the result.
#[derive(Default)]
struct UnitOutput {
    files: usize,
    text: Vec<u8>,
    json: Vec<Json>,
    unwritten: Faults,
}

impl UnitOutput {
    /// Writes the files to `out_folder`, or else makes them ready to print.
    fn new(unit: Unit, files: &[RenderedFile], out_folder: Option<&OutputFolder>, output: &Output) -> Self {
        let (mut rendered, folder) = (Self { files: files.len(), ..Self::default() }, unit.folder());
        if let Some(out_folder) = out_folder {
            rendered.unwritten.keep(out_folder.add(&folder, files));
        }
        for file in files {
            if output.json {
                rendered.json.push(as_json(unit, file, out_folder.is_none()));
            } else if out_folder.is_none() {
                rendered.text.extend(with_heading(&format!("{folder}/{}", file.destination), &file.content));
            }
        }
        rendered
    }
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    let (mut faults, scope) = (Faults::new(), arguments.scope.scope());
    let DeploymentState { documents, releases } = arguments.state.load(&arguments.manifest, output, &mut faults);
    if faults.has_errors() {
        return Err(faults);
    }
    // A run that is going to fail must add no secrets to the store.
    if arguments.strict {
        faults = faults.strict();
    }
    let renderer = Renderer::new(arguments.as_director);
    documents.warm_up(&scope, &renderer);
    let declared = if arguments.stand_ins { Declared::StandIn } else { Declared::Generate };
    let Some(configuration) = documents.configure(declared, &mut faults) else { return Err(faults) };
    super::interpolate::report_generated(configuration.generated, output);
    let deployment = Deployment::new(&configuration, &releases, &scope, None, &mut faults);
    faults.extend(deployment.unmatched_filters(None));
    if arguments.strict {
        faults = faults.strict();
    }
    // Templates are rendered even after an error, for their own faults, but nothing is kept.
    let is_sound = !faults.has_errors();
    let out_folder = match &arguments.out {
        Some(path) if is_sound => Some(OutputFolder::new(path)?),
        _ => None,
    };
    let prepare = |unit: Unit, files: Vec<RenderedFile>, found: &mut Faults| {
        if is_sound && !found.has_errors() {
            UnitOutput::new(unit, &files, out_folder.as_ref(), output)
        } else {
            UnitOutput::default()
        }
    };
    let (mut count, mut listing) = (0, Vec::new());
    faults.extend(deployment.render(&renderer, prepare, |rendered| {
        count += rendered.files;
        listing.extend(rendered.json);
        rendered.unwritten.or(()).and_then(|()| output.bytes(&rendered.text))
    }));
    faults.extend(renderer.ruby.notices());
    if faults.has_errors() {
        return Err(faults.distinct());
    }
    output.faults(&faults.distinct());
    if let Some((out_folder, out)) = out_folder.zip(arguments.out.as_ref()) {
        out_folder.finish()?;
        let (files, instances) = (counted(count, "file"), counted(deployment.instance_count(), "instance"));
        output.status(format!("Wrote {files} for {instances} to {}", out.display()));
    }
    output.result(|| json!({ "files": listing }), String::new)?;
    Ok(Outcome::Success)
}

fn as_json(unit: Unit, file: &RenderedFile, with_content: bool) -> Json {
    let mut entry = json!({
        "group": unit.group(),
        "index": unit.index(),
        "job": unit.job().spec.name,
        "destination": file.destination,
        "mode": format!("{:04o}", file.mode),
    });
    if with_content {
        add_content(&mut entry, &file.content);
    }
    entry
}
