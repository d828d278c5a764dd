"""Description statistics, parsing, and the conversion of Polish trees to Universal Dependencies."""
