"""Writes a ModelNew: one file that holds the model, its kernels, and the code that builds and calls them."""

from typing import Any

from hone import cut, exported
from hone.model import Imported
from hone.trace import value_of

TEMPLATE = '''{source}

# From here on, written by hone. It needs a C compiler once, and nothing of hone's.
{runtime}

{kernels}

{forward}

_HONE_ARGUMENTS = {arguments!r}
_HONE_STATE = [__import__("operator").attrgetter(path) for path in {paths!r}]
_HONE_TENSORS = [{tensors}]


class ModelNew(Model):
    """Model, on hone's kernels. With other shapes, types, devices or modes, or for gradients, it is Model itself."""

    def forward(self, *arguments, **keywords):
        tensors = [one for one in arguments if isinstance(one, torch.Tensor)] + [get(self) for get in _HONE_STATE]
        if (
            keywords
            or [... if isinstance(one, torch.Tensor) else one for one in arguments] != _HONE_ARGUMENTS
            or [(one.shape, one.stride(), one.dtype, one.device.type) for one in tensors] != _HONE_TENSORS
            or [one.training for one in self.modules()] != {modes!r}
            or torch.is_autocast_enabled({device!r})
            or (torch.is_grad_enabled() and any(one.requires_grad for one in tensors))
        ):
            return super().forward(*arguments, **keywords)
        return {returned}


"""
/* hone
language: python
entry: ModelNew
*/
"""
'''


def write(imported: Imported, kernels: list[dict[str, Any]], forward: str) -> str:
    values = [value_of(node) for node in imported.graph.nodes if node.op == "placeholder"]
    returned = {"tensor": "{}[0]", "tuple": "tuple({})", "list": "{}"}[imported.returns]
    return TEMPLATE.format(
        source=imported.source.rstrip(),
        runtime=exported.runtime_source(),
        kernels="\n".join({kernel["name"]: exported.spell(kernel["name"], kernel) for kernel in kernels}.values()),
        forward=forward,
        arguments=[one.get("value", ...) for one in imported.forward],
        paths=imported.paths,
        tensors=", ".join(repr((tuple(one.shape), one.stride(), one.dtype, one.device.type)) for one in values),
        modes=imported.modes,
        device=values[0].device.type if values else "cpu",
        returned=returned.format("_hone_forward(*tensors)"),
    )


def of_whole(imported: Imported, kernel: dict[str, Any]) -> str:
    inputs = imported.inputs
    names = [inputs.get(node, f"_{at}") for at, node in enumerate(imported.graph.nodes) if node.op == "placeholder"]
    forward = f"def _hone_forward({', '.join(names)}):\n    return {kernel['name']}({', '.join(inputs.values())})\n"
    return write(imported, [kernel], forward)


def of_parts(imported: Imported, steps: list[Any], kernels: dict[cut.Part, dict[str, Any]]) -> str:
    forward = cut.join(
        imported.graph, steps, {part: kernel["name"] for part, kernel in kernels.items()}, "_hone_forward"
    )
    return write(imported, list(kernels.values()), forward)


def unchanged(imported: Imported) -> str:
    return f'{imported.source.rstrip()}\n\n\nclass ModelNew(Model):\n    """Nothing that hone found was faster."""\n'
