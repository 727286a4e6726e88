from .files import make_folder as make_folder
from .files import write_file as write_file
from .models import ModelInfo as ModelInfo
from .outbox import Delivery as Delivery
from .store import DATABASE_FILE as DATABASE_FILE
from .store import Store as Store
