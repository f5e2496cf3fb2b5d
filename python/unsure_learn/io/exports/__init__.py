"""The exports of labelling tools, with one module for each tool."""
