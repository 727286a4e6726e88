"""A signed report's PDF as a DICOM Encapsulated PDF object."""

import highdicom as hd
from pydicom import Dataset, uid

from caselight.exchange import codes, dicom_study
from caselight.exchange.document import Document
from caselight.exchange.pdf import report_pdf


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
    dataset.update(filing.study)
    dataset.ConversionType = "WSD"  # made on a workstation
    dataset.AcquisitionDateTime = ""
    dataset.BurnedInAnnotation = "YES"  # it names the patient
    dataset.DocumentTitle = document.title
    dataset.ConceptNameCodeSequence = [dicom_study.coded(codes.REPORT)]
    dataset.VerificationFlag = "VERIFIED"
    if filing.sources:
        dataset.SourceInstanceSequence = [_reference(header) for header in filing.sources.values()]
    if earlier := dicom_study.predecessor(document, "pdf", uid.EncapsulatedPDFStorage):
        series, study = Dataset(), Dataset()
        series.SeriesInstanceUID = earlier.SeriesInstanceUID
        series.ReferencedSOPSequence = [_reference(earlier)]
        study.StudyInstanceUID = earlier.StudyInstanceUID
        study.ReferencedSeriesSequence = [series]
        dataset.PredecessorDocumentsSequence = [study]
    pdf = report_pdf(document)
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocumentLength = len(pdf)
    dataset.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    return dataset


def _reference(instance: Dataset) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = instance.SOPClassUID
    reference.ReferencedSOPInstanceUID = instance.SOPInstanceUID
    return reference
