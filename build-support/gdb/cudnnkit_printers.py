"""Has gdb show cudnnkit's objects as its reports do. Load it with `source`.

It only reads memory, so it works on a core file too. `print -raw-values` shows the members.
"""

from __future__ import annotations

from typing import Callable

import gdb
from gdb import Value


def text(string: Value) -> str:
    length = int(string["_M_string_length"])
    return str(string["_M_dataplus"]["_M_p"].string("utf-8", "replace", length))


def items(vector: Value) -> list[Value]:
    first, end = vector["_M_impl"]["_M_start"], vector["_M_impl"]["_M_finish"]
    # A variable that is not yet constructed can claim any length.
    return [first[i] for i in range(min(int(end - first), 1000))]


def contents(optional: Value) -> Value | None:
    payload = optional["_M_payload"]
    return payload["_M_payload"]["_M_value"] if payload["_M_engaged"] else None


def target(pointer: Value) -> Value:
    """Of a shared_ptr or a unique_ptr, which both start with the address."""
    held = pointer.type.strip_typedefs().template_argument(0).unqualified()
    return pointer.address.cast(gdb.lookup_type(held.name).pointer().pointer())[0].dereference()


def enumerator(value: Value) -> str:
    return str(value).rpartition("::")[2]


def label(built: Value) -> str:
    return text(target(built["descriptor_"]["state_"])["label"])


def dims(value: Value) -> str:
    sizes = value["values_"]["_M_elems"]
    return "[" + ",".join(str(int(sizes[i])) for i in range(min(int(value["size_"]), 12))) + "]"


def named(value: Value) -> str:
    return f"{text(value['name_'])} {enumerator(value['type_'])}{dims(value['dims_'])}"


def tensor(value: Value) -> str:
    residence = enumerator(value["residence_"])
    if residence != "device":
        return f"{named(value)}, {residence}"
    return f"{named(value)}, strides {dims(value['strides_'])}"


def operation(value: Value) -> str:
    reads, writes = (", ".join(map(named, items(value[side]))) for side in ("inputs_", "outputs_"))
    return f"{label(value)}: {reads} -> {writes}"


def numbered(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *(f"  {i}. {line}" for i, line in enumerate(lines, 1))])


def operation_graph(value: Value) -> str:
    state = target(value["state_"])
    operations = items(state["recipe"]["operations"])
    heading = f"operation graph for {text(state['target']['device_name_'])}"
    return numbered(heading, [operation(each) for each in operations])


def execution_plan(value: Value) -> str:
    return f"execution plan from the {label(target(value['state_'])['config'])}"


def graph(value: Value) -> str:
    ir = target(value["data_"])["ir"]

    def views(node: Value, side: str) -> str:
        buffers = ir["buffers"]["_M_impl"]["_M_start"]
        shown = []
        for view in items(node[side]):
            name = text(buffers[int(view["buffer"])]["name"])
            shown.append(f"{name} {enumerator(view['type'])}{dims(view['dims'])}")
        return ", ".join(shown)

    return numbered(
        "graph", [f"{views(x, 'inputs')} -> {views(x, 'outputs')}" for x in items(ir["nodes"])]
    )


def step(value: Value) -> str:
    engine, layer = contents(value["engine"]), text(value["layer"])
    runner = enumerator(value["runner"]) if engine is None else f"cuDNN engine {engine['index']}"
    subject = f"{text(value['operations'])}: {text(value['tensors'])}"
    return f"{f'[{layer}] ' if layer else ''}{subject}, by {runner}"


def report(value: Value) -> str:
    failure = contents(value["failure"])
    if failure is not None:
        return text(failure)
    heading = f"route for {text(value['device'])}, workspace {value['workspace']} bytes"
    return numbered(heading, [step(each) for each in items(value["steps"])])


DESCRIPTIONS: dict[str, Callable[[Value], str]] = {
    "cudnnkit::Dims": dims,
    "cudnnkit::Value": named,
    "cudnnkit::Graph": graph,
    "cudnnkit::Report": report,
    "cudnnkit::Report::Step": step,
    "cudnnkit::Plan": lambda plan: report(target(plan["executable_"])["report_"]),
    "cudnnkit::backend::Tensor": tensor,
    "cudnnkit::backend::Operation": operation,
    "cudnnkit::backend::OperationGraph": operation_graph,
    "cudnnkit::backend::EngineConfig": label,
    "cudnnkit::backend::ExecutionPlan": execution_plan,
}


class Printer:
    def __init__(self, describe: Callable[[Value], str], value: Value) -> None:
        self._describe, self._value = describe, value

    def to_string(self) -> str:
        try:
            return self._describe(self._value)
        except (gdb.error, OverflowError, ValueError) as error:
            return f"<empty, not yet constructed, or built with no debug information: {error}>"


def printer_for(value: Value) -> Printer | None:
    if value.type.code == gdb.TYPE_CODE_REF:
        value = value.referenced_value()
    describe = DESCRIPTIONS.get(value.type.strip_typedefs().unqualified().tag)
    return Printer(describe, value) if describe else None


gdb.pretty_printers.append(printer_for)
