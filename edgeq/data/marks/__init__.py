"""Marks on pictures: the boxes, points and masks that labelling tools write."""
