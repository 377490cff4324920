"""Takes the place of SGLang's CUDA kernels, which it imports even on a CPU and then does not call."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn


def __getattr__(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def kernel(*_args: object, **_kwargs: object) -> NoReturn:
        raise NotImplementedError(f"the kernel {name} needs a GPU")

    return kernel


class Submodules:
    """Answers an import of any submodule with one that is as empty as this."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        # SGLang has its own scalar types for when that import fails.
        wanted = (
            name.partition(".")[0] == __name__ and name != f"{__name__}.scalar_type"
        )
        return ModuleSpec(name, self, is_package=True) if wanted else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ModuleType(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = __getattr__


__path__: list[str] = []
sys.meta_path.append(Submodules())
