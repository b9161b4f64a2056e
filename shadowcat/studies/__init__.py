"""Study files and how they are run. The command, the service and the workbench all come through here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
