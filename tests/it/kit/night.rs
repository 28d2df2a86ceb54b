//! A user with a git identity, and an alpha that builds whatever its focus is named after.

use super::World;

/// In `focus-01-pear` alpha writes `pear.txt`, and lists in it the fruit that it finds.
const GROWS_FRUIT: &str = r#"alpha/execute/*)
  found=$(ls | grep '\.txt$' | grep -v "^$word.txt"); echo "$word after:" $found > "$word.txt"
  sum_up Built "\"commit\": \"Add $word\\n\\nIt was missing.\"";;"#;

impl World {
    /// `script` goes ahead of what alpha usually does. In it, `$word` is the focus's last word.
    pub fn orchard(script: &str) -> Self {
        Self::repo().with_orchard(script)
    }

    pub fn with_orchard(self, script: &str) -> Self {
        let world = self.with_agents(&["a"], "");
        world.git("config user.name Ada");
        world.git("config user.email ada@example.com");
        world.tend(script);
        world
    }

    pub fn tend(&self, script: &str) {
        let cases = format!("word=${{PAIRCODE_FOCUS##*-}}\ncase $at in\n{script}\nesac\n");
        let usual = format!("case $at in\n{GROWS_FRUIT}\nesac\n");
        super::write(&self.dir.join("notes/script.sh"), cases + &usual);
    }

    /// Runs paircode with the words of this line.
    pub fn typed(&self, line: &str) -> super::Ran {
        let words = shlex::split(line).unwrap();
        self.run(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// One job in a worktree, to its agreed end.
    #[track_caller]
    pub fn grow(&self, topic_and_flags: &str) {
        self.typed(&format!(
            "drive --worktree --flow execute {topic_and_flags}"
        ))
        .exits(0);
    }

    /// Submits a list that lies outside the project.
    pub fn queue(&self, list: &str, flags: &str) -> super::Ran {
        super::write(&self.dir.join("list.md"), list);
        self.typed(&format!("queue ../list.md --flow execute {flags}"))
    }

    /// Submits a list with no flow, so that each ticket is sized.
    pub fn queue_by_size(&self, list: &str, flags: &str) -> super::Ran {
        super::write(&self.dir.join("list.md"), list);
        self.typed(&format!("queue ../list.md {flags}"))
    }

    /// A job, as `report --json` has it.
    pub fn report(&self, job: &str) -> serde_json::Value {
        self.run(&["report", "--json", "--focus", job])
            .exits(0)
            .json()
    }

    pub fn states(&self) -> Vec<String> {
        let state = |focus: serde_json::Value| focus["state"].as_str().unwrap().to_owned();
        self.focuses().into_iter().map(state).collect()
    }

    #[track_caller]
    pub fn wait_for_morning(&self) {
        let has_ended = |state: &String| ["done", "stopped", "failed"].contains(&state.as_str());
        self.wait("every job to end", || self.states().iter().all(has_ended));
    }

    /// Newest first.
    pub fn subjects(&self) -> Vec<String> {
        self.git("log --format=%s")
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn worktrees(&self) -> usize {
        let copies = self.sh("find ../state/worktrees -maxdepth 3 -name .git 2>/dev/null || :");
        copies.lines().count()
    }

    /// HEAD, the index and the files, apart from `.paircode/`.
    pub fn checkout(&self) -> String {
        self.sh(
            "git rev-parse HEAD; git ls-files --stage; find . -path ./.git -prune -o \
                 -path ./.paircode -prune -o -type f -print | sort | xargs cksum",
        )
    }

    pub fn hook(&self, name: &str, script: &str) {
        self.program("hook", script);
        self.sh(&format!(
            "mkdir -p .git/hooks; mv ../bin/hook .git/hooks/{name}"
        ));
    }
}
