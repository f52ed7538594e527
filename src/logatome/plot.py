"""The report's plots, on your own Matplotlib axes. Each takes trials, and returns its axes."""

from logatome.report.drawing.chart import Style
from logatome.report.plots.accuracy import accuracy
from logatome.report.plots.confusions import confusion_links, confusions
from logatome.report.plots.curves import curves
from logatome.report.plots.information import information, information_by_level
from logatome.report.plots.prediction import prediction

__all__ = [
    "Style",
    "accuracy",
    "confusion_links",
    "confusions",
    "curves",
    "information",
    "information_by_level",
    "prediction",
]
