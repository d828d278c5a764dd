"""Reading files as people really save them, and writing files whole or not at all."""
