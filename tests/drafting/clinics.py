"""Made-up clinics, each with its own way of writing. An image is a point near its kind's axis."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from caselight.assessment.sites import reassessed, site_of_image
from caselight.domain.protocol_file import ProtocolSource, named_protocol
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Eye, Record, Sex
from caselight.drafting.base import Example
from caselight.drafting.writer import Writer

EYES = named_protocol("diabetic-eye").protocol()
GUT = named_protocol("upper-endoscopy").protocol()
PLAIN = ProtocolSource().protocol()
PLAIN_EYES = ProtocolSource().protocol(paired=True)
ICDR, LOS_ANGELES = EYES.scale, GUT.scale

RETINA = {
    "none": ("normal fundus", "Disc pink, macula flat. No haemorrhages or exudates. No DR."),
    "mild": ("microaneurysms", "Disc pink. A few microaneurysms. No exudates. Mild NPDR."),
    "moderate": (
        "dot haemorrhages",
        "Disc pink. Dot haemorrhages in the posterior pole. Hard exudates near the fovea. "
        "Moderate NPDR.",
    ),
}
ESOPHAGUS = {
    "normal": "The mucosa is normal. The Z-line is regular at {depth} cm. No hiatal hernia.",
    "A": "There is a {size} mm erosion above the Z-line. No stricture. LA grade A esophagitis.",
    "C": "Mucosal breaks run across the folds, with contact bleeding. A sliding hiatal hernia "
    "measuring {size} cm is present. LA grade C esophagitis.",
}
CAPTIONS = ("macular hole", "optic disc drusen", "central serous chorioretinopathy")
CHINESE = {
    "none": "视盘边界清晰，血管走行正常，未见出血及渗出。",
    "mild": "视盘边界清晰，后极部可见微动脉瘤，提示轻度糖尿病视网膜病变。",
    "moderate": "视盘边界清晰，后极部可见点状出血，黄斑区可见硬性渗出，提示中度糖尿病视网膜病变。",
}


def picture(kind, seed=0, **known):
    """An example whose image is plainly of the kind with this number."""
    noise = np.random.default_rng([kind, seed]).normal(0, 0.1, (5, 8))
    noise[:, kind] += 1
    return Example(noise[0].astype(np.float32), noise[1:].astype(np.float16), **known)


def case(number, kind, patient=None, record=None, **known):
    patient = number if patient is None else patient
    record = replace(record or Record(), patient=f"p{patient}")
    return picture(kind, number + 1, case=number, group=patient, record=record, **known)


class Clinic:
    """A trained writer with its protocol. An example's grade is the model's."""

    def __init__(self, cases, protocol, writer=None, **options):
        self.protocol, self.writer = protocol, writer or Writer.fit(cases, protocol, **options)

    def site(self, example, chosen=None):
        reading = Reading("", Status.READ, grade=example.grade)
        site = site_of_image(reading, example.record, example.keywords, None, self.protocol)
        if chosen:
            site = replace(site, notes=replace(site.notes, grades={"grade": chosen}))
        return reassessed(site, self.protocol)

    def draft(self, example, chosen=None):
        return self.writer.draft(example, self.site(example, chosen), self.protocol)

    def suggest(self, example):
        return self.writer.suggest(example, self.site(example), self.protocol)

    def held(self, text, example):
        """Returns what the guard makes of a text that a drafter might write."""
        held = []

        def draft(examples, _beams):
            held.append(examples[0].brief.completed(text))
            return [text]

        writer = replace(self.writer, drafter=SimpleNamespace(draft=draft))
        writer.draft(example, self.site(example), self.protocol)
        return held[0]


def two_eye_clinic(patients=18, layout="OD: {right} OS: {left}"):
    """One report for both eyes stands on each eye's row."""
    cases = []
    for patient in range(patients):
        kinds = {Eye.RIGHT: patient % 3, Eye.LEFT: (patient + 1) % 3}
        grades = {eye: list(RETINA)[kind] for eye, kind in kinds.items()}
        report = layout.format(**{eye.value: RETINA[grade][1] for eye, grade in grades.items()})
        for eye, grade in grades.items():
            known = {"grade": grade, "keywords": RETINA[grade][:1], "report": report}
            cases.append(case(len(cases), kinds[eye], patient, Record(eye=eye), **known))
    return cases


def retina_clinic(patients=18, reports=None):
    reports = reports or {grade: report for grade, (_, report) in RETINA.items()}
    grades = list(reports)
    return [
        case(n, n % 3, grade=grades[n % 3], report=reports[grades[n % 3]]) for n in range(patients)
    ]


def endoscopy_clinic(patients=18):
    draw = random.Random(0)
    return [
        replace(e, report=e.report.format(depth=draw.randint(38, 40), size=draw.randint(3, 4)))
        for e in retina_clinic(patients, ESOPHAGUS)
    ]


def caption_clinic(patients=36):
    """Captions that open with the patient, and name the diagnosis that the keywords give."""
    draw = random.Random(0)
    cases = []
    for number in range(patients):
        keyword = CAPTIONS[number % 3]
        who = f"{draw.choice([43, 57, 61])}-year-old white {draw.choice(['female', 'male'])}"
        where = draw.choice(["in the right eye", "OS", "in the left eye"])
        report = f"{who} with {keyword} {where}. The vessels are of normal calibre."
        cases.append(case(number, number % 3, keywords=(keyword,), report=report))
    return cases


WOMAN = Record(eye=Eye.LEFT, age=80, sex=Sex.FEMALE)
