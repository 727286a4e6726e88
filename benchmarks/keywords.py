"""Drafts a hundred model-written lines of keywords, to be read: `python -m benchmarks.keywords`.

Each is drafted for a site that the model reads as healthy. ⚑ stands before a marked sentence.
"""

from pathlib import Path

from caselight.assessment.sites import site_of_image
from caselight.assessment.wording import site_draft
from caselight.domain.protocol_file import named_protocol
from caselight.domain.reading import Reading, Status
from caselight.domain.record import Record
from caselight.findings.keywords import parse_keywords

LINES = Path(__file__).parent / "keyword_lines"


def main() -> None:
    understood = []
    for file in sorted(LINES.iterdir()):
        protocol = named_protocol(file.stem).protocol()
        healthy = Reading("", Status.READ, grade=protocol.scale.grades[0])
        for line in file.read_text("utf-8").splitlines():
            site = site_of_image(healthy, Record(), parse_keywords(line), None, protocol)
            sentences = site_draft(site, protocol, None).sentences
            print(f"{line}\n    {' '.join('⚑' * each.check + each.text for each in sentences)}")
            print(f"    {site.findings}")
            understood.append(site.is_understood)
    print(f"\n{sum(understood)} of {len(understood)} lines have no word or scope in doubt.")


if __name__ == "__main__":
    main()
