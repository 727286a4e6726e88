from .demonstration import demonstrate as demonstrate
