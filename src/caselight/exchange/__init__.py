"""Signed reports as PDF, DICOM and FHIR."""
