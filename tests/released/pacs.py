"""A PACS on loopback that gives every object the same answer."""

from contextlib import contextmanager

from pynetdicom import AE, AllStoragePresentationContexts, evt

OUT_OF_RESOURCES = 0xA700


@contextmanager
def pacs_for(library, status=0):
    """Names itself in the library's settings. Yields the UIDs of the objects that it is sent."""
    sent = []

    def answer(event):
        sent.append(str(event.request.AffectedSOPInstanceUID))
        return status

    station = AE("PACS")
    station.supported_contexts = AllStoragePresentationContexts
    handlers = [(evt.EVT_C_STORE, answer)]
    server = station.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    settings = f'[pacs]\nhost = "127.0.0.1"\nport = {server.server_address[1]}\ntitle = "PACS"\n'
    (library / "clinic.toml").write_text(settings)
    try:
        yield sent
    finally:
        station.shutdown()
