"""A labelling project: its items, people, links and export."""

from unsure_learn.project.assessment import Assessment
from unsure_learn.project.catalogue import Catalogue
from unsure_learn.project.export import export_project
from unsure_learn.project.leaks import leaking_columns
from unsure_learn.project.project import Project
from unsure_learn.project.quality import Accuracy
from unsure_learn.project.team import Team

__all__ = [
    "Accuracy",
    "Assessment",
    "Catalogue",
    "Project",
    "Team",
    "export_project",
    "leaking_columns",
]
