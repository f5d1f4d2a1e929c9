"""What runs when an agent fires a hook. The common paths import nothing heavier than json."""
