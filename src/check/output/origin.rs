//! Finds the line of a template that wrote a line of its output, by the text that stands outside its tags.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use crate::fault::{Fault, Position};
use crate::job::{Job, JobTemplate, RenderedFile};

/// So much of a line's start tells it from others.
const LONGEST_START: usize = 48;

/// A rendered file and the template that wrote it.
pub(in crate::check) struct Origin<'a> {
    job: &'a Job,
    file: &'a RenderedFile,
    template: OnceCell<Option<&'a JobTemplate>>,
    lines: OnceCell<Vec<usize>>,
}

impl<'a> Origin<'a> {
    pub fn of(job: &'a Job, file: &'a RenderedFile) -> Self {
        Self { job, file, template: OnceCell::new(), lines: OnceCell::new() }
    }

    /// The template's line for a line of the file, or else the whole template.
    pub fn position(&self, rendered_line: u32) -> Position {
        let find = || self.job.templates.iter().rfind(|template| template.destination == self.file.destination);
        let Some(template) = self.template.get_or_init(find) else { return self.job.spec.source.file.clone() };
        let lines = self.lines.get_or_init(|| template_lines(template, &String::from_utf8_lossy(&self.file.content)));
        // A parser that runs out of text names the line after the last.
        let line = (rendered_line as usize).checked_sub(1).and_then(|index| lines.get(index).or(lines.last()));
        template.source.file.moved(line.copied().unwrap_or_default(), 0)
    }

    /// Moves a fault from the rendered file, which the user does not have, to its template.
    pub fn place(&self, fault: Fault) -> Fault {
        let line = fault.position.as_ref().map_or(0, |at| at.line);
        let fault = Fault { message: format!("rendered {}: {}", self.file.destination, fault.message), ..fault };
        let fault = if line == 0 { fault } else { fault.note(format!("at line {line} of the rendered file")) };
        fault.at(&self.position(line))
    }
}

/// What a line of a template writes whatever its tags do.
#[derive(Default)]
struct Shape {
    /// The text before its first printing tag.
    start: String,
    prints: bool,
}

fn shapes(template: &JobTemplate) -> Vec<Shape> {
    let source = String::from_utf8_lossy(&template.source.content);
    let (opener, closer) = if template.is_handlebars() { ("{{", "}}") } else { ("<%", "%>") };
    let prints = |tag: &str| match tag.trim_start_matches(['~', ' ']) {
        tag if template.is_handlebars() => !tag.starts_with(['#', '/', '!']) && !tag.starts_with("else"),
        _ => tag.starts_with('='),
    };
    let (mut shapes, mut shape, mut rest) = (Vec::new(), Shape::default(), &*source);
    while !rest.is_empty() {
        let (text, tagged) = rest.split_once(opener).unwrap_or((rest, ""));
        for line in text.split_inclusive('\n') {
            if !shape.prints {
                shape.start.push_str(line);
            }
            if line.ends_with('\n') {
                shapes.push(std::mem::take(&mut shape));
            }
        }
        let (tag, after) = tagged.split_once(closer).unwrap_or((tagged, ""));
        shape.prints |= !tag.is_empty() && prints(tag);
        shapes.extend(tag.matches('\n').map(|_| std::mem::take(&mut shape)));
        rest = after;
    }
    shapes.push(shape);
    shapes
}

fn start_of(line: &str) -> &[u8] {
    let line = line.trim().as_bytes();
    &line[..line.len().min(LONGEST_START)]
}

/// For each line of `rendered`, the template's. Of several that could have written it, that is the next, or in a loop
/// the last before. A line that none starts comes from the nearest tag that prints.
fn template_lines(template: &JobTemplate, rendered: &str) -> Vec<usize> {
    let shapes = shapes(template);
    let (mut by_start, mut printing) = (HashMap::<_, Vec<usize>>::new(), Vec::new());
    for (line, shape) in (1..).zip(&shapes) {
        by_start.entry((start_of(&shape.start), shape.prints)).or_default().push(line);
        if shape.prints {
            printing.push(line);
        }
    }
    let lengths: BTreeSet<_> = by_start.keys().map(|(start, _)| start.len()).filter(|length| *length > 0).collect();
    let nearest =
        |lines: &[usize], from: usize| lines.get(lines.partition_point(|line| *line < from)).or(lines.last()).copied();
    let mut current = 0;
    let line_of = |text| {
        let text = start_of(text);
        let with_value =
            || lengths.range(..=text.len()).rev().find_map(|length| by_start.get(&(&text[..*length], true)));
        current = match by_start.get(&(text, false)).or_else(with_value) {
            _ if text.is_empty() => current,
            Some(lines) => nearest(lines, current + 1).unwrap_or(current),
            None => nearest(&printing, current).unwrap_or(current),
        };
        current
    };
    rendered.lines().map(line_of).collect()
}
