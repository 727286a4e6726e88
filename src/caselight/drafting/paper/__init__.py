"""The network of "Deep Context-Encoding Network for Retinal Image Captioning", and its rivals."""
