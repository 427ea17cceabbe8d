description = "Ask, plan, execute, validate: make a change, until the project's check and a reviewer accept it"

input "prompt" {
  description = "The task"
  type        = string
}

input "check" {
  description = "A shell command that must succeed, such as: go test ./..."
  default     = ""
}

input "check_timeout" {
  description = "How long the check may take before it counts as failed"
  default     = "30m"
}

input "passes" {
  description = "How often the implementer may try"
  default     = 3
}

input "session" {
  description = "Runs with the same key remember each other"
  type        = string
  default     = null
}

locals {
  # Each agent has a memory of its own, so that the reviewer never sees the implementer's reasoning.
  memory = {
    for role in ["analyst", "architect", "implementer", "reviewer"] :
    role => input.session == null ? null : "${input.session}/${role}"
  }

  task = join("\n\n", concat(
    ["<task>\n${input.prompt}\n</task>"],
    [for i, question in step.analyse.output.questions : "The user was asked: ${question}\nThe answer: ${step.ask.output[i]}"],
  ))

  # Prints a git tree of the files as they stand, and leaves the user's index alone.
  # Outside a repository it prints nothing.
  snapshot = ["sh", "-ec", <<-EOT
    git rev-parse --is-inside-work-tree >/dev/null 2>&1 || exit 0
    scratch=$(mktemp -d "$(git rev-parse --absolute-git-dir)/maestro-XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    cp -p "$(git rev-parse --git-path index)" "$scratch/index" 2>/dev/null || true
    export GIT_INDEX_FILE="$scratch/index"
    git add --all --ignore-errors :/ || true
    git write-tree
  EOT
  ]

  diff_limit = 100000 # characters in a prompt
  too_long   = "(It printed too much to be shown.)"
}

step "analyse" {
  agent   = "analyst"
  access  = "read" # also if the project has an analyst of its own
  session = local.memory.analyst
  returns = object({ questions = list(string) })
  prompt  = <<-EOT
    Work is about to start on this task. Decide whether it is clear enough.

    <task>
    ${input.prompt}
    </task>

    Return the questions that the user must answer first, three at most. Usually there are none:
    then return an empty list.
  EOT
}

step "ask" {
  for_each = step.analyse.output.questions
  ask      = each.value
}

step "plan" {
  agent   = "architect"
  access  = "read"
  session = local.memory.architect
  prompt  = "Plan this task.\n\n${local.task}"
}

step "before" {
  depends_on = [step.plan]
  command    = local.snapshot
}

step "build" {
  until          = self.output.approved
  max_iterations = input.passes
  until_message  = "the change was not approved. The last findings:\n- ${join("\n- ", self.output.findings)}"

  step "execute" {
    agent   = "implementer"
    session = local.memory.implementer
    prompt  = <<-EOT
      Carry out this task.

      ${local.task}

      <plan>
      ${step.plan.output}
      </plan>
      ${previous == null ? "" : "\nYour last try is in the files, and was rejected. Mend these:\n- ${join("\n- ", previous.output.findings)}"}
    EOT
  }

  step "after" {
    depends_on = [step.execute]
    command    = local.snapshot
  }

  # The reviewer may not read files that hold keys or logins, so it is not shown them either.
  step "diff" {
    shell = <<-EOT
      set -e
      test -n "$BEFORE" || exit 0
      here=$(git rev-parse --show-prefix)
      test -z "$here" || printf 'Paths start at the top of the repository. You work in %s\n' "$here"
      omit=':(top,exclude,icase,glob)**'
      for name in '*.env' '.env.*' .envrc .maestro .git-credentials .netrc .npmrc .pypirc .ssh .gnupg .aws .kube \
        .docker/config.json .config/gh .claude.json .claude/.credentials.json .copilot/config.json; do
        set -- "$@" "$omit/$name" "$omit/$name/**"
      done
      whole=$(mktemp) # a pipe would hide a failure of git
      trap 'rm -f "$whole"' EXIT
      git diff --no-color --no-ext-diff --no-textconv --no-relative "$BEFORE" "$AFTER" -- :/ "$@" >"$whole"
      head -c 1000000 "$whole"
    EOT
    env   = { BEFORE = step.before.output, AFTER = step.after.output }
  }

  step "files" {
    shell = <<-EOT
      test -z "$BEFORE" || git diff --name-only --no-renames --no-relative -z "$BEFORE" "$AFTER"
    EOT
    env   = { BEFORE = step.before.output, AFTER = step.after.output }
  }

  step "check" {
    depends_on        = [step.after]
    when              = trimspace(input.check) != ""
    shell             = "eval \"$CHECK\" 2>&1"
    env               = { CHECK = input.check }
    timeout           = input.check_timeout
    continue_on_error = true
  }

  # A step of its own, since it fails if the check printed more than a value may hold.
  step "excerpt" {
    command           = ["tail", "-c", "10000"]
    stdin             = step.check.output
    continue_on_error = true
  }

  step "review" {
    join    = true
    agent   = "reviewer"
    access  = "read"
    session = local.memory.reviewer
    returns = object({ approved = bool, findings = list(string) })
    prompt  = <<-EOT
      Review the change that was made for this task.

      ${local.task}

      The implementer's account:
      <account>
      ${step.execute.output}
      </account>
      %{if step.before.output == ""}
      This is not a git repository, so there is no diff. Read the files that the account names.
      %{else}
      <changed_files>
      ${step.files.output == "" ? "No file was changed." : substr(trimspace(replace(step.files.output, "\u0000", "\n")), 0, local.diff_limit)}
      </changed_files>
      The diff leaves out files that may hold secrets, such as .env and .npmrc.
      <diff>
      ${substr(step.diff.output, 0, local.diff_limit)}
      </diff>
      %{if length(step.diff.output) > local.diff_limit}
      The diff is cut short. Read the rest in the changed files.
      %{endif}
      %{endif}
      %{if step.check.status != "skipped"}
      The project's check, `${input.check}`, ${step.check.ok ? "passed" : "FAILED (${step.check.error})"}. Its output ends:
      <output>
      ${step.excerpt.ok ? step.excerpt.output : local.too_long}
      </output>
      %{endif}
      Say whether you approve, and list what must still be mended.
    EOT
  }

  # Whatever the reviewer says, a failing check is a rejection.
  output = {
    approved = step.review.output.approved && step.check.status != "failed"
    findings = concat(
      step.check.status != "failed" ? [] : [
        "The check `${input.check}` failed (${step.check.error}):\n${step.excerpt.ok ? step.excerpt.output : local.too_long}"
      ],
      step.review.output.findings,
      step.review.output.approved || length(step.review.output.findings) > 0 ? [] : ["The reviewer rejected the change, and gave no reason."],
    )
  }
}

output "approved" {
  value = step.build.ok
}

output "summary" {
  value = step.build.step.execute.output
}

output "findings" {
  value = step.build.output.findings
}

output "changed_files" {
  value = compact(split("\u0000", step.build.step.files.output))
}
