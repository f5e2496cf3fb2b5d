"""The labelling page and the owner's page of a project. Serving them needs the extra `web`."""

from unsure_learn.project import Catalogue, export_project

__all__ = ["Catalogue", "export_project"]
