"""One module for each kind of mistake. Each has a `diagnose_*` function that returns a Diagnosis or None."""
