"""The `memctl` command: parse, call, print."""
