"""Carry a step, with the user's functions and classes, to a process that has never imported them."""

import io
import pickle
import sys
from types import ModuleType
from typing import Any

from howdah.engine.plan import Step
from howdah.errors import JobError

# The name under which `howdah run` loads a job file. No other process can import it.
JOB_MODULE = "__job__"


def pack_step(step: Step) -> bytes:
    import cloudpickle

    classes: dict[type, None] = {}

    class Noting(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            reduced = super().reducer_override(item)
            if isinstance(item, type) and reduced is not NotImplemented and _is_found_by_name(item):
                classes[item] = None
            return reduced

    if JOB_MODULE in sys.modules:
        cloudpickle.register_pickle_by_value(sys.modules[JOB_MODULE])
    file = io.BytesIO()
    try:
        pickler = Noting(file)
        pickler.dump(step)
        pickler.dump(list(classes))
    except Exception as error:
        raise JobError(
            f"the job cannot be sent to worker processes: {error}. Its functions use an object that cannot be pickled, "
            "such as an open file, a lock or a connection. Make that object in a Mapper's or Reducer's setup(), "
            "or pass --workers 1 to run in this process."
        ) from None
    return file.getvalue()


def unpack_step(packed: bytes) -> Step:
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    step: Step = unpickler.load()
    # A class that came by value gets its name here too. Then each value of that class is pickled with a short
    # reference, and not with the class's whole definition.
    for copied in unpickler.load():
        module = sys.modules.setdefault(copied.__module__, ModuleType(copied.__module__))
        vars(module).setdefault(copied.__qualname__, copied)
    return step


def _is_found_by_name(candidate: type) -> bool:
    return getattr(sys.modules.get(candidate.__module__), candidate.__qualname__, None) is candidate
