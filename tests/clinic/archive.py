"""Four pictures, a table that names them, and the library that they are added to."""

from contextlib import closing

from caselight import Library
from caselight.store.store import Store
from tests.images.pictures import write_picture


class Clinic:
    def __init__(self, folder):
        self.folder, self.library = folder, folder / "library"
        for seed, name in enumerate("abcd"):
            write_picture(folder / f"{name}.png", seed)

    def table(self, text):
        (self.folder / "t.csv").write_text(text.replace(" / ", "\n"))
        return self.folder / "t.csv"

    def add(self, text, **options):
        return Library(self.library).add(self.table(text), **options)

    def ask(self, question):
        with closing(Store(self.library)) as store, store.write() as db:
            return question(db)

    def cases(self):
        return [(case.record.patient, case.grade) for case in self.ask(lambda db: db.cases.all())]

    def is_paired(self):
        with closing(Store(self.library)) as store:
            return bool(store.paired)
