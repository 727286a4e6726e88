"""A signed report's PDF as a DICOM Encapsulated PDF object."""

from dataclasses import replace

import highdicom as hd
from pydicom import Dataset, uid

from caselight.exchange import codes, dicom_study
from caselight.exchange.document import Document
from caselight.exchange.pdf import report_pdf

_SHORT_TEXT_BYTES = 1024


def report_dicom_pdf(document: Document) -> Dataset:
    filing = dicom_study.filing_of(document)
    dataset = hd.SOPClass(
        study_instance_uid=filing.study.StudyInstanceUID,
        series_number=950 + document.report.version,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **dicom_study.instance_arguments(document, "pdf"),
    )
    dataset.ConversionType = "WSD"  # made on a workstation
    dataset.AcquisitionDateTime = ""
    dataset.BurnedInAnnotation = "YES"  # it names the patient
    dataset.DocumentTitle = dicom_study.long_string(document.title, _SHORT_TEXT_BYTES)
    dataset.ConceptNameCodeSequence = [dicom_study.coded(codes.REPORT)]
    dataset.VerificationFlag = "VERIFIED"
    if filing.sources:
        dataset.SourceInstanceSequence = dicom_study.references(filing.sources.values())
    # One UID is one content, so a later amendment leaves no mark here. It names this object.
    pdf = report_pdf(replace(document, superseded_by=None))
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocumentLength = len(pdf)
    dataset.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    return dicom_study.finish(dataset, document, filing, "pdf")
