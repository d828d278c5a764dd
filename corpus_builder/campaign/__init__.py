"""Joins the workspace and the annotation library: what is handed out, what came back and what is owed."""
