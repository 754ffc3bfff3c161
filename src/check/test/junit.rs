//! Test results as JUnit XML, which CI systems read.

use std::fmt::Write;

use super::TestResult;

pub fn junit(results: &[TestResult]) -> String {
    let counts = |results: &[TestResult]| {
        let failures = results.iter().filter(|result| !result.failures.is_empty()).count();
        format!(r#"tests="{}" failures="{failures}""#, results.len())
    };
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", counts(results));
    for suite in results.chunk_by(|one, next| one.at.file == next.at.file) {
        let _ = writeln!(xml, r#"  <testsuite name="{}" {}>"#, escaped(&suite[0].at.file), counts(suite));
        for TestResult { job, name, at, failures, time, .. } in suite {
            let [job, name, file] = [job, name, &*at.file].map(escaped);
            let (line, seconds) = (at.line, time.as_secs_f64());
            let _ = write!(
                xml,
                r#"    <testcase classname="{job}" name="{name}" file="{file}" line="{line}" time="{seconds:.6}">"#
            );
            if let Some(first) = failures.first() {
                let details: Vec<_> = failures
                    .iter()
                    .flat_map(|fault| [fault.to_string()].into_iter().chain(fault.notes.clone()))
                    .collect();
                let _ = write!(
                    xml,
                    r#"<failure message="{}">{}</failure>"#,
                    escaped(&first.message),
                    escaped(&details.join("\n"))
                );
            }
            xml += "</testcase>\n";
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

/// XML cannot hold most control characters at all, even escaped.
fn escaped(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !c.is_ascii_whitespace() || c == '\x0c', "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
