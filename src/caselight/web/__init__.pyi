from .server import Tls as Tls
from .server import serve as serve
