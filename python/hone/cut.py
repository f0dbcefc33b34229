"""Cuts a graph into the parts that the expression language covers, and joins their kernels to the rest."""

from dataclasses import dataclass

import torch
from torch.fx import Graph, Node

from hone import domains
from hone.printing import Printer
from hone.rules import PRODUCTS
from hone.task_file import TaskFile
from hone.trace import name_of, value_of
from hone.translate import Translator, declare, obstacle

# Below this, calling a kernel from Python takes longer than any work that it could save.
FEWEST_ELEMENTS = 4096
MOST_TENSORS = 48


def is_covered(node: Node) -> bool:
    return node.op in ("call_function", "get_attr") and not obstacle(node)


def is_free(node: Node) -> bool:
    """A view or a constant: whatever uses it makes it again, so it never needs memory."""
    if not is_covered(node) or node.op == "get_attr":
        return is_covered(node)
    if name_of(node) == "getitem":
        return is_free(node.args[0])
    return node.target.is_view or name_of(node) in ("_unsafe_view", "lift_fresh_copy")


def sources(node: Node) -> list[Node]:
    """What it reads, seen through views."""
    return [source for one in node.all_input_nodes for source in (sources(one) if is_free(one) else [one])]


def order_in_memory(node: Node) -> list[int]:
    """Its axes, the slowest first."""
    value = value_of(node)
    order = sorted(range(value.ndim), key=lambda axis: -value.stride(axis))
    return order if not value.is_contiguous() and value.permute(order).is_contiguous() else list(range(value.ndim))


def permuted(text: str, order: list[int], back: bool = False) -> str:
    axes = [order.index(axis) for axis in range(len(order))] if back else order
    return text if order == sorted(order) else f"{text}.permute({axes})"


@dataclass(eq=False)
class Part:
    members: list[Node]
    nodes: list[Node]  # with the views between them
    inputs: list[Node]
    outputs: list[Node]

    def task(self, tf32: bool) -> TaskFile:
        """Its tensors are declared as they lie in memory. Its text is the same wherever the same work occurs."""
        names = list(dict.fromkeys(name_of(node).strip("_") for node in self.members if name_of(node) != "getitem"))
        task = TaskFile("-".join(names[:4]), "eager.py", "run", tf32)
        translator, needed = Translator(), domains.find(self.nodes)
        for at, node in enumerate(self.inputs):
            task.inputs[f"x{at}"] = declare(value_of(node).permute(order_in_memory(node))), needed.get(node)
            translator.names[node] = permuted(f"x{at}", order_in_memory(node), back=True)
        for node in self.nodes:
            translator.add(node)
        for at, node in enumerate(self.outputs):
            task.outputs[f"y{at}"] = declare(value_of(node).permute(order_in_memory(node)))
            translator.lines.append(f"y{at} = {permuted(translator.names[node], order_in_memory(node))}")
        task.compute = translator.lines
        return task

    def eager(self) -> str:
        """The baseline: just what would run in its place."""
        printer = Printer(self.inputs)
        for node in self.inputs:
            name, order = printer.names[node], order_in_memory(node)
            printer.steps += [(f"{name} = {permuted(name, order, back=True)}", [])] * (order != sorted(order))
        for node in self.nodes:
            printer.add(node)
        returned = ", ".join(permuted(printer.names[node], order_in_memory(node)) for node in self.outputs)
        return "import torch\n\n\n" + printer.function("run", returned, self.outputs)


def gather(members: list[Node], position: dict[Node, int]) -> Part:
    inside, waiting = set(members), list(members)
    inputs: set[Node] = set()
    while waiting:
        for one in set(waiting.pop().all_input_nodes) - inside:
            (inside if is_free(one) else inputs).add(one)
            waiting += [one] * is_free(one)

    def escapes(node: Node) -> bool:
        return any(escapes(user) if is_free(user) else user not in inside for user in node.users)

    nodes = sorted(inside, key=position.__getitem__)
    used = dict.fromkeys(one for node in nodes for one in node.all_input_nodes if one in inputs)
    return Part(members, nodes, list(used), [node for node in members if escapes(node)])


def connected(nodes: list[Node]) -> list[list[Node]]:
    group = {node: [node] for node in nodes}
    for node in nodes:
        for other in sources(node):
            if other in group and group[other] is not group[node]:
                joined = group[other] + group[node]
                group.update(dict.fromkeys(joined, joined))
    return list({id(one): [node for node in nodes if group[node] is one] for one in group.values()}.values())


def is_worthwhile(part: Part) -> bool:
    values = [value_of(node) for node in part.inputs + part.outputs]
    one_device = len({value.device for value in values}) == 1
    return (
        bool(part.inputs)
        and one_device
        and len(values) <= MOST_TENSORS
        and max(map(torch.numel, values)) >= FEWEST_ELEMENTS
    )


def cut(graph: Graph) -> list[Part | Node]:
    """The steps in an order that can run: parts, and the nodes that stay with PyTorch.

    A product begins a new part, so that one which PyTorch does better does not cost the others their gain.
    """
    position = {node: at for at, node in enumerate(graph.nodes)}
    phase: dict[Node, int] = {}
    latest = 0
    work = [node for node in graph.nodes if node.op in ("call_function", "get_attr") and not is_free(node)]
    for node in work:
        begins = is_covered(node) and name_of(node) in PRODUCTS
        earlier = [
            phase[one] + (is_covered(node) and (begins or not is_covered(one))) for one in sources(node) if one in phase
        ]
        phase[node] = max(earlier, default=0)
        # PyTorch's own operations keep their order, for random numbers; and changes to inputs come last.
        if not is_covered(node):
            phase[node] = len(position) if name_of(node) == "copy_" else max(phase[node], latest)
            latest = latest if name_of(node) == "copy_" else phase[node]
    phases: dict[int, list[Node]] = {}
    for node in work:
        phases.setdefault(phase[node], []).append(node)
    steps: list[Part | Node] = []
    for _, nodes in sorted(phases.items()):
        for members in connected([node for node in nodes if is_covered(node)]):
            part = gather(members, position)
            steps += [part] if is_worthwhile(part) else members
        steps += [node for node in nodes if not is_covered(node)]
    return steps


def join(graph: Graph, steps: list[Part | Node], kernels: dict[Part, str], name: str) -> str:
    """A function of the graph's inputs, which calls these kernels for their parts and PyTorch for the rest."""
    printer = Printer([node for node in graph.nodes if node.op == "placeholder"])

    def need(node: Node) -> None:
        if node not in printer.names:
            for one in node.all_input_nodes:
                need(one)
            printer.add(node)

    for step in steps:
        if not isinstance(step, Part) or step not in kernels:
            for node in step.members if isinstance(step, Part) else [step]:
                need(node)
            continue
        given = ", ".join(permuted(printer.names[node], order_in_memory(node)) for node in step.inputs)
        printer.steps.append(
            (f"[{', '.join(map(printer.define, step.outputs))}] = {kernels[step]}({given})", step.inputs)
        )
        for node in step.outputs:
            variable, order = printer.names[node], order_in_memory(node)
            printer.steps += [(f"{variable} = {permuted(variable, order, back=True)}", [])] * (order != sorted(order))
    (output,) = (node for node in graph.nodes if node.op == "output")
    for node in output.all_input_nodes:
        need(node)
    return printer.function(name, printer.spell(output.args[0]), output.all_input_nodes)
