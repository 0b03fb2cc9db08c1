"""Cells to numbers, dates and text: one format for each column."""
