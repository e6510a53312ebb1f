"""Tables, explanations and progress for terminals and notebooks, from plain text and numbers."""

from jigo.display.bar import progress
from jigo.display.blocks import Block, Document, Grid, Heading, Maths, Paragraph
from jigo.display.digits import format_number

__all__ = ["Block", "Document", "Grid", "Heading", "Maths", "Paragraph", "format_number", "progress"]
