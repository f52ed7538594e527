"""The parts of a report: each turns results of the analysis into blocks."""
