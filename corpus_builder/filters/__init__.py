"""Measuring pictures, and deciding from the measurements which candidates an annotator sees."""
