"""What the verify pass and `check` stand on: finding evidence, weighing a finding, and remembering verdicts."""
