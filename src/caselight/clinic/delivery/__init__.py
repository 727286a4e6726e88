"""Images in by DICOM, and signed reports out."""
