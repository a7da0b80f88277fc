"""Turns a model over a window of time into one that takes a signal hop by hop, and finds events."""
