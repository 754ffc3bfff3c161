//! The pages of the manual that end in something running.

use crate::sandbox::Sandbox;
use crate::walkthrough;

#[test]
#[ignore = "needs root, podman, monit, git, Perl and curl"]
fn the_readme_and_the_tutorial_can_be_followed() {
    for page in ["README.md", "docs/tutorial.md"] {
        let sandbox = Sandbox::new();
        assert!(walkthrough::follow(page, &sandbox, || sandbox.inside("bash", ""), |_| false) >= 5);
        sandbox.assert_is_empty();
    }
}
