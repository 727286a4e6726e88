"""Decoding images and video, and finding the field of view in a picture."""
