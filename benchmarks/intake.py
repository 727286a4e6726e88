"""Decoding, `add` at scale, and the choice of frames: python -m benchmarks.intake DATA_FOLDER

Times are CPU seconds. Each part runs in a process of its own, for its peak memory.
"""

import hashlib
import io
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from caselight import Library
from caselight.images.decode import decode
from caselight.intake.sources import gather

OUT = Path(__file__).parent / "out"
RATE = 25


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def jpeg(picture, **options):
    file = io.BytesIO()
    picture.save(file, "JPEG", **options)
    return file.getvalue()


def decoding(data, _):
    """Against Pillow's own reduced decoding, which does not notice damage."""
    files = sorted((data / "csdi/images").iterdir())[:40]
    contents = [jpeg(Image.open(file).resize((3000, 2000)), quality=92) for file in files]

    def pillow(content):
        picture = Image.open(io.BytesIO(content))
        picture.draft("RGB", (448, 448))
        return ImageOps.exif_transpose(picture).convert("RGB")

    ours = min(timed(lambda: [decode(c, 448).size for c in contents])[0] for _ in range(3))
    peer = min(timed(lambda: [pillow(c).size for c in contents])[0] for _ in range(3))
    return {"ms_each": 1000 * ours / len(contents), "against_pillow": ours / peer}


def adding(_, scratch, count):
    """Against only reading, decoding and hashing the same files."""
    rng = np.random.default_rng(0)
    for number in range(count):
        noise = Image.fromarray(rng.integers(0, 255, (32, 32, 3), np.uint8))
        (scratch / f"{number}.jpg").write_bytes(jpeg(noise))
    rows = (f"{n}.jpg,P{n // 2},{'LR'[n % 2]},2024-03-05,{n % 5}\n" for n in range(count))
    (scratch / "cases.csv").write_text("image,patient,eye,date,grade\n" + "".join(rows))

    def bare():
        for file in scratch.glob("*.jpg"):
            hashlib.sha256(content := file.read_bytes())
            Image.open(io.BytesIO(content)).load()

    ours, result = timed(lambda: Library(scratch / "library").add(scratch / "cases.csv"))
    assert result.added == count
    return {"cases": count, "ms_each": 1000 * ours / count, "against_bare": ours / timed(bare)[0]}


def write_examination(data, path, seconds):
    """Real stills, two seconds each, under crisp lettering. Only their second half is sharp."""
    stills = sorted((data / "edd/images").iterdir())
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "g": str(RATE)})
        stream.width, stream.height = 640, 480
        for second in range(seconds):
            still = (
                Image.open(stills[second // 2 * 7 % len(stills)]).convert("RGB").resize((640, 480))
            )
            still = still if second % 2 else still.filter(ImageFilter.GaussianBlur(3))
            ImageDraw.Draw(still).text((8, 8), f"NAME 0042\n{second}", fill="white", font_size=20)
            frame = av.VideoFrame.from_image(still).reformat(format="yuv420p")
            for number in range(RATE):
                frame.pts = second * RATE + number
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def choosing(data, scratch, seconds):
    """Against decoding every frame."""
    path = scratch / "exam.mp4"
    in_own_process(write_examination, data, path, seconds)

    def choose():
        with gather([path]) as found:
            return [entry.source.rpartition(":")[2] for entry in found.entries]

    def decode_all():
        with av.open(str(path)) as container:
            return sum(1 for _ in container.decode(video=0))

    ours, times = timed(choose)
    sharp = sum(int(float(second)) % 2 for second in times)
    ratio = ours / timed(decode_all)[0]
    return {
        "seconds": seconds,
        "chosen": len(times),
        "sharp": sharp,
        "cpu": ours,
        "against_decoding": ratio,
    }


def in_own_process(work, *arguments):
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0


def report(part, data, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        figures = part(data, Path(scratch), *arguments)
    figures["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    line = json.dumps({"part": part.__name__} | {k: round(v, 2) for k, v in figures.items()})
    print(line, flush=True)
    with (OUT / "intake.jsonl").open("a") as file:
        print(line, file=file)


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for part, *arguments in (
        (decoding,),
        (choosing, 60),
        (choosing, 3600),
        (adding, 5_000),
        (adding, 50_000),
    ):
        in_own_process(report, part, Path(sys.argv[1]), *arguments)
