"""From files and votes to coded judgements, with a note for everything that was guessed or merged."""
