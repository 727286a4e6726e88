import sys
import weakref
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from pydicom import uid

from caselight.domain.errors import UnreadableError
from caselight.images import limits
from caselight.images.choice import choose_frames
from caselight.images.decode import decode
from caselight.images.video import video_frames
from caselight.intake.sources import SourceOptions, gather
from tests.images.pictures import dicom, dicom_bytes, picture, wrapping, write_video

SIZE = (256, 192)
SCENES = [picture(seed, SIZE) for seed in range(3)]


def lettered(frame):
    frame = frame.copy()
    ImageDraw.Draw(frame).text((4, 4), "NAME 0042\n10:15:00", fill="white")
    return frame


@pytest.fixture(scope="module")
def frames():
    """A second each: black, then three scenes, each blurred before it is sharp."""
    seconds = [Image.new("RGB", SIZE)]
    for scene in SCENES:
        seconds += [scene.filter(ImageFilter.GaussianBlur(4)), scene]
    return [lettered(frame) for frame in seconds for _ in range(5)]


@pytest.fixture(scope="module")
def video(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "exam.mp4", frames, movflags="faststart")


def scene_of(image):
    errors = [np.abs(np.asarray(image, float) - np.asarray(scene)).mean() for scene in SCENES]
    return int(np.argmin(errors)) if min(errors) < 20 else None


def chosen(source, **options):
    with gather([source], SourceOptions(**options)) as found:
        return found.items, [scene_of(decode(e.file.read_bytes())) for e in found.entries]


def test_one_sharp_frame_is_chosen_from_each_scene_with_its_time(video):
    entries, scenes = chosen(video)
    assert scenes == [0, 1, 2]
    assert [entry.source[-9:-2] for entry in entries] == ["at 0:02", "at 0:04", "at 0:06"]
    assert {entry.video for entry in entries} == {video}


def test_avi_is_read_too(frames, tmp_path):
    assert chosen(write_video(tmp_path / "exam.avi", frames, "mpeg4"))[1] == [0, 1, 2]


def test_dicom_video_keeps_its_patient(video, tmp_path):
    dataset = dicom(SCENES[0], PatientID="0042", NumberOfFrames=35)
    (tmp_path / "v").write_bytes(dicom_bytes(wrapping(dataset, video.read_bytes(), uid.MPEG4HP41)))
    entries, scenes = chosen(tmp_path / "v")
    assert scenes == [0, 1, 2]
    assert {entry.record.patient for entry in entries} == {"0042"}


def test_frames_out_of_scope_are_passed_over(video):
    assert chosen(video, in_scope=lambda frame: scene_of(frame) == 1)[1] == [1]
    assert "No frame" in chosen(video, in_scope=lambda frame: False)[0][0].cause


def test_the_frames_that_the_model_finds_worst_are_kept_beside_the_sharpest():
    frames = [(number, picture(number, SIZE)) for number in range(20)]
    sharpest = [frame.at for frame in choose_frames(frames)]
    lesion = next(image for number, image in frames if number not in sharpest)
    kept = choose_frames(frames, severity=lambda image: float(image is lesion))
    assert any(frame.picture is lesion for frame in kept)
    assert len({frame.at for frame in kept} & set(sharpest)) == 5
    foreign = choose_frames(frames, lambda image: image is not lesion, lambda i: float(i is lesion))
    assert [frame.at for frame in foreign] == sharpest


def test_a_truncated_video_is_refused(video, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "damaged or truncated" in chosen(tmp_path / "cut.mp4")[0][0].cause


def test_too_long_a_video_is_refused(video, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FRAMES", 20)
    assert "has 35 frames" in chosen(video)[0][0].cause


def test_without_the_extra_the_install_line_is_given(video, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert "pip install '.[video]'" in chosen(video)[0][0].cause


def test_the_frames_held_do_not_grow_with_length():
    alive, held = weakref.WeakValueDictionary(), []

    def many():
        for number in range(300):
            alive[number] = frame = picture(number, SIZE)
            held.append(len(alive))
            yield number, frame

    assert len(choose_frames(many())) == 6
    assert max(held) < 40


def first_frame(path):
    with path.open("rb") as file:
        return next(video_frames(file))[1]


def recorded(path, picture, codec="libx264", prepare=lambda stream: None, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, options=options)
        stream.width, stream.height = picture.size
        prepare(stream)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["exam.mts", "exam.m2ts"])
def test_a_recorders_transport_stream_is_read(name, frames, tmp_path):
    path = write_video(tmp_path / "exam.m2ts", frames).rename(tmp_path / name)
    assert path.read_bytes()[4:400:192] == b"GGG"
    assert chosen(path)[1] == [0, 1, 2]


@pytest.mark.parametrize("name", ["exam.mp4", "exam.mkv", "exam.m2ts"])
def test_a_video_keeps_the_shape_of_its_pixels(name, tmp_path):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    frame = first_frame(recorded(tmp_path / name, SCENES[1].resize((192, 192)), prepare=squeeze))
    assert frame.size == SIZE
    assert scene_of(frame) == 1


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_video_is_turned_and_mirrored_as_it_says(angle, is_mirrored, tmp_path):
    def turn(stream):
        stream.set_display_rotation(angle, hflip=is_mirrored)

    stored = ImageOps.mirror(SCENES[1]) if is_mirrored else SCENES[1]
    path = recorded(tmp_path / "exam.mp4", stored.rotate(-angle, expand=True), prepare=turn)
    assert scene_of(first_frame(path)) == 1


def test_an_interlaced_frame_shows_one_moment(tmp_path):
    lines = np.array(SCENES[1].convert("L"))
    lines[1::2] = np.asarray(SCENES[2].convert("L"))[1::2]
    frame = first_frame(recorded(tmp_path / "exam.m2ts", Image.fromarray(lines), flags="+ildct"))
    assert np.abs(np.asarray(frame.convert("L"), float) - SCENES[1].convert("L")).mean() < 10


def test_a_video_in_an_unknown_encoding_says_so(tmp_path):
    path = recorded(tmp_path / "exam.mp4", SCENES[0])
    path.write_bytes(path.read_bytes().replace(b"avc1", b"zzzz").replace(b"avcC", b"zzzC"))
    with pytest.raises(UnreadableError, match="unknown encoding"):
        first_frame(path)
