"""Both commands. Each one parses, calls the library and prints; it imports the library late, to keep --help quick."""
