"""A labelling project: its items, people, links and export."""

from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.export import export_project
from unsure_learn.project.leaks import leaking_columns
from unsure_learn.project.project import Project

__all__ = ["Catalogue", "Project", "export_project", "leaking_columns"]
