//! Gives a test its whole name, from the indented headings above it.

/// Output that is indented ever further must not give names of ever greater length.
const DEEPEST: usize = 16;

#[derive(Default)]
pub struct Nesting<'a> {
    open: Vec<Group<'a>>,
}

pub struct Group<'a> {
    indent: usize,
    name: &'a str,
    pub has_tests: bool,
    pub has_a_failure: bool,
}

impl<'a> Nesting<'a> {
    pub fn open(&mut self, indent: usize, name: &'a str) {
        self.close(indent);
        if self.open.len() < DEEPEST {
            self.open.push(Group { indent, name, has_tests: false, has_a_failure: false });
        }
    }

    /// Leaves every group that is indented this far or further, and gives the outermost of them.
    pub fn close(&mut self, indent: usize) -> Option<Group<'a>> {
        let kept = self.open.iter().take_while(|group| group.indent < indent).count();
        self.open.drain(kept..).next()
    }

    /// Notes a test in the open groups, and gives its whole name.
    pub fn add(&mut self, name: &str, has_failed: bool) -> String {
        let mut whole = String::new();
        for group in &mut self.open {
            group.has_tests = true;
            group.has_a_failure |= has_failed;
            whole.push_str(group.name);
            whole.push_str(" > ");
        }
        whole + name
    }
}
