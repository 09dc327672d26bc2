"""The report: one HTML page that shows a run, and works offline."""

from solver.report.page import Sources, render_report
from solver.report.track_page import render_track_report

__all__ = ["Sources", "render_report", "render_track_report"]
