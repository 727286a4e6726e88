"""The frames of a video, a few for each second."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from caselight.domain.errors import UnreadableError
from caselight.domain.extras import is_installed, lacking
from caselight.images import limits
from caselight.images.aspect import with_square_pixels
from caselight.images.dicom_header import read_dataset

if TYPE_CHECKING:
    from av import VideoFrame

_FRAMES_LOOKED_AT_EACH_SECOND = 5
_MOST_FRAMES_LOOKED_AT = 10_000
_LONG_SECONDS = 600
"""The length from which the key frames alone are enough to choose from, and far quicker."""
# FFmpeg also takes playlists, which would open whatever files or addresses they name.
_CONTAINERS = "mov,mp4,avi,matroska,webm,mpeg,mpegts,mpegvideo,asf,h264,hevc"


def video_frames(file: BinaryIO) -> Iterator[tuple[float, Image.Image]]:
    """Yields upright pictures, each after its time in seconds."""
    if not is_installed("video"):
        raise UnreadableError(lacking("video", "A video needs the extra 'video'."))
    import av

    with av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}) as container:
        if not container.streams.video:
            raise UnreadableError("The file holds no video track.")
        stream = container.streams.video[0]
        rate = float(stream.average_rate or 25)
        tick = float(stream.time_base or 0)
        length = (stream.duration or 0) * tick
        length = max(length or (container.duration or 0) / av.time_base, stream.frames / rate)
        limits.check_frames(length * rate)
        if not (codec := stream.codec_context):
            raise UnreadableError("The video is in an unknown encoding. Save it as H.264.")
        limits.check_pixels(codec.width, codec.height, limits.MOST_VIDEO_PIXELS)
        step = max(1 / _FRAMES_LOOKED_AT_EACH_SECOND, length / _MOST_FRAMES_LOOKED_AT)
        start = (stream.start_time or 0) * tick
        to_rgb = av.video.reformatter.VideoReformatter()
        due = reached = 0.0
        for number, packet in enumerate(container.demux(stream)):
            limits.check_frames(number)
            if packet.is_corrupt:
                raise ValueError(f"the video breaks at {reached:.0f} s")
            if packet.size:
                at = number / rate if packet.pts is None else packet.pts * tick - start
                reached = max(reached, at)
                if length > _LONG_SECONDS and not (packet.is_keyframe and at >= due):
                    continue
            for frame in packet.decode():
                at = reached if frame.time is None else max(frame.time - start, 0)
                if at >= due and not frame.is_corrupt:
                    due = at + step - 0.5 / rate
                    pixels = to_rgb.reformat(frame, format="rgb24").to_ndarray()
                    yield at, _as_shown(pixels, frame, float(stream.sample_aspect_ratio or 1))
        if reached + 1 < 0.9 * length:
            raise ValueError(f"the video ends after {reached:.0f} of {length:.0f} s")


def _as_shown(pixels: NDArray[Any], frame: "VideoFrame", pixel_aspect: float) -> Image.Image:
    if frame.interlaced_frame:
        # The odd lines are of another moment, and would comb every edge that moves.
        pixels = pixels.copy()
        pixels[1:-1:2] = (pixels[:-2:2].astype(np.uint16) + pixels[2::2]) // 2
    picture = with_square_pixels(Image.fromarray(pixels), pixel_aspect)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
        if a * d < b * c:  # mirrored, which the angle alone would take for a half turn
            picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture.rotate(frame.rotation, expand=True)


def dicom_video_frames(path: Path, scratch: Path) -> Iterator[tuple[float, Image.Image]]:
    """Yields the frames of a video in DICOM, which is copied out in pieces to spare memory."""
    with path.open("rb") as file, tempfile.TemporaryFile(dir=scratch) as video:
        read_dataset(file, stop_before_pixels=True)
        file.seek(12, 1)  # the tag, type and length of Pixel Data
        file.seek(_item_length(file) or 0, 1)  # the table of offsets
        while (left := _item_length(file)) is not None:
            while left and (piece := file.read(min(left, 2**20))):
                left -= video.write(piece)
        video.seek(0)
        yield from video_frames(video)


def _item_length(file: BinaryIO) -> int | None:
    """Returns the length of the next item of Pixel Data, or None after the last."""
    if len(head := file.read(8)) < 8:
        raise ValueError("the video ends early")
    _, element, length = struct.unpack("<HHI", head)
    return length if element == 0xE000 else None
