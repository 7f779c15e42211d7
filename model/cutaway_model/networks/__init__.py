"""Segmentation networks.

Each maps normalised photos (N, 3, H, W) to a list of logit maps (N, 1, h, w). The first is the
result, at the input's size; the rest are side outputs for deep supervision.
"""
