"""The whole pipeline, offline, on invented sentences, freely licensed photographs and simulated annotators."""
