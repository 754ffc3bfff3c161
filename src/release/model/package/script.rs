//! Why bash would misread a script as an editor or a checkout has saved it.

use crate::fault::{Fault, Position, Rule};

/// The fault of a script with a byte order mark, or of its first line that ends in a carriage return.
pub fn saved_on_windows(file: &Position, script: &[u8]) -> Option<Fault> {
    let (line, what) = if script.starts_with("\u{feff}".as_bytes()) {
        (1, "starts with a byte order mark")
    } else {
        let index = script.split(|byte| *byte == b'\n').position(|line| line.ends_with(b"\r"))?;
        (index + 1, "has CRLF line endings")
    };
    let fault = Fault::new(format!("this script {what}, which a shell takes for part of a command"));
    let help =
        "save it with LF endings and no byte order mark; `eol=lf` in .gitattributes keeps git from changing them";
    Some(fault.rule(Rule::Crlf).at(&file.moved(line, 0)).help(help))
}

/// On Windows the agent runs `packaging` with PowerShell, where those bytes are at home.
pub fn is_powershell(script: &[u8]) -> bool {
    const MARKS: [&str; 9] = [
        "$erroractionpreference",
        "$env:",
        "${env:",
        ".ps1",
        "$lastexitcode",
        "write-host",
        "copy-item",
        "new-item",
        "expand-archive",
    ];
    let script = String::from_utf8_lossy(script).to_lowercase();
    MARKS.iter().any(|mark| script.contains(mark))
}
