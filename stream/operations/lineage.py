"""Where data comes from and goes: endpoint, topic, bronze, and on through dbt's models."""

import difflib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from schemas.entity import Catalogue
from schemas.errors import F1StreamError
from stream.pages import write_page


@dataclass(frozen=True)
class Node:
    name: str  # such as gold.x, or "topic f1.laps"
    layer: str
    description: str
    parents: tuple[str, ...]


class Lineage:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = {node.name: node for node in nodes}

    @classmethod
    def read(cls, manifest: Path, catalogue: Catalogue, dataset_prefix: str = "") -> Lineage:
        parsed = json.loads(manifest.read_bytes())
        relations: dict[str, Any] = {
            key: node
            for key, node in (parsed["sources"] | parsed["nodes"]).items()
            if node["resource_type"] in ("source", "model", "seed")
        }
        layer = {k: n["schema"].removeprefix(dataset_prefix) for k, n in relations.items()}
        name = {key: f"{layer[key]}.{node['name']}" for key, node in relations.items()}
        nodes, topic_of = [], {}
        for entity in catalogue:
            endpoint, topic = (
                f"endpoint {entity.endpoint}",
                f"topic {entity.namespace}.{entity.name}",
            )
            nodes.append(Node(endpoint, "endpoint", entity.doc, ()))
            nodes.append(
                Node(topic, "topic", "Batches, each one archived as fetched.", (endpoint,))
            )
            topic_of[f"bronze.{entity.name}"] = [topic]
        for key, node in relations.items():
            parents = topic_of.get(name[key]) or [name[p] for p in parsed["parent_map"][key]]
            nodes.append(Node(name[key], layer[key], node["description"], tuple(sorted(parents))))
        return cls(nodes)

    def find(self, text: str) -> str:
        """A model or table, with or without its schema."""
        tables = [name for name in self.nodes if " " not in name]
        for name in tables:
            if text in (name, name.partition(".")[2]):
                return name
        short = [name.partition(".")[2] for name in tables]
        nearest = difflib.get_close_matches(text.rpartition(".")[2], short, n=3, cutoff=0)
        raise F1StreamError(f"There is no model {text!r}. Nearest: {', '.join(nearest)}.")

    def around(self, name: str) -> Lineage:
        """Only what this one is made from, and what is made from it."""
        kept = self.ancestors(name) | {name} | self.descendants(name)
        return Lineage(
            replace(node, parents=tuple(parent for parent in node.parents if parent in kept))
            for node in self.nodes.values()
            if node.name in kept
        )

    def ancestors(self, name: str) -> set[str]:
        found: set[str] = set()
        queue = [name]
        while queue:
            new = set(self.nodes[queue.pop()].parents) - found
            found |= new
            queue += new
        return found

    def descendants(self, name: str) -> set[str]:
        return {other for other in self.nodes if name in self.ancestors(other)}

    def by_layer(self) -> dict[str, list[Node]]:
        """Layers in the order that data flows, each in an order that puts parents first."""
        known = ["endpoint", "topic", "bronze", "staging", "silver", "gold"]
        layers = dict.fromkeys([*known, *sorted(node.layer for node in self.nodes.values())])
        ordered = sorted(self.nodes.values(), key=lambda n: (len(self.ancestors(n.name)), n.name))
        grouped = {layer: [node for node in ordered if node.layer == layer] for layer in layers}
        return {layer: nodes for layer, nodes in grouped.items() if nodes}

    def lines(self) -> Iterator[str]:
        """Each table after its parents, with the path from the API spelt out for bronze."""
        for layer, nodes in self.by_layer().items():
            for node in nodes if layer not in ("endpoint", "topic") else ():
                sources = ", ".join(node.parents)
                if layer == "bronze" and node.parents:
                    sources += f" <- {self.nodes[sources].parents[0]}"
                yield f"{node.name} <- {sources}" if sources else node.name

    def write_page(self, out: Path, chosen: str | None) -> None:
        nodes = {name: asdict(node) for name, node in self.nodes.items()}
        template = Path(__file__).with_suffix(".html")
        write_page(template, out, layers=self.by_layer(), nodes=nodes, chosen=chosen)
