- id: onward-check
  name: onward check
  description: Find stale, noisy or damaged notes in the continuity documents and handoffs being committed.
  entry: onward check
  language: python
  files: (^|/)(NOTES|TASK_HISTORY)\.md$|^HANDOFF\.md$|^\.onward/handoffs/
  require_serial: true

- id: onward-mirror
  name: onward mirror --check
  description: Fail if the mirror site has drifted from its sources.
  entry: onward mirror --check
  language: python
  pass_filenames: false
  always_run: true
