"""Turning a workspace's decisions into the rows of a release: one module for each kind of table."""
