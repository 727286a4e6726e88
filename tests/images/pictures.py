"""Small drawn pictures, and the containers that clinics keep them in."""

import io

import av
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate


def picture(seed=0, size=(48, 32), grain=4):
    """Smooth, with no symmetry, and different for every seed."""
    shape = size[1] // grain, size[0] // grain, 3
    coarse = np.random.default_rng(seed).integers(30, 230, shape, np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def write_picture(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(saved(picture(seed)))
    return path


def dicom(pixels=None, photometric="RGB", bits=8, **attributes):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = "1.2.3.4", "1.2.3.4.5"
    dataset.set_pixel_data(np.asarray(picture() if pixels is None else pixels), photometric, bits)
    dataset.update(attributes)
    return dataset


def wrapping(dataset, stream, syntax):
    """The data set, with a compressed stream for its pixels."""
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([stream])
    dataset["PixelData"].VR = "OB"
    return dataset


def dicom_bytes(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def write_video(path, frames, codec="libx264", rate=5, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate)
        stream.width, stream.height = frames[0].size
        stream.bit_rate = 2_000_000
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return path
