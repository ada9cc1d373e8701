"""Members with their own choices of inputs, made into networks that all read the same ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._default.features import Features
from mlpcore.estimators._default.folds import Side
from mlpcore.estimators._default.inputs import Input, assemble
from mlpcore.estimators._default.linear import linear_network
from mlpcore.estimators._default.members import Member
from mlpcore.network import Network
from mlpcore.preprocessing import Encoding


@dataclass(frozen=True)
class Ensemble:
    """Its inputs are those that some member or line reads: first any with waves, last the tail."""

    features: Features
    members: Sequence[Member]
    shares: Sequence[float]

    @cached_property
    def _waved(self) -> Array:
        return np.unique(np.concatenate([m.view[: _waves(m.network)[0]] for m in self.members]))

    @cached_property
    def inputs(self) -> list[Input]:
        features = self.features
        read = np.unique(np.concatenate([member.view for member in self.members]))
        dense = [*self._waved, *np.setdiff1d(read[read < features.dense], self._waved)]
        lines = [member.line for member in self.members] + [
            features.trend and features.trend.beyond
        ]
        inputs = [features.inputs[place] for place in dense]
        inputs += [each for line in lines if line for each in line.inputs]
        inputs += features.division.tail if read[-1] >= features.dense else []
        return list({id(each): each for each in inputs}.values())

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(each): place for place, each in enumerate(self.inputs)}

    @property
    def has_tail(self) -> bool:
        return any(member.view[-1] >= self.features.dense for member in self.members)

    def encoding(self) -> Encoding:
        features = self.features
        return assemble(self.inputs, len(features.schema.columns), features.division.columns)

    @cached_property
    def networks(self) -> list[Network]:
        return [self._widened(member) for member in self.members]

    def trend(self, shares: Sequence[float]) -> Network | None:
        """The members' lines in these shares, and what goes on beyond the training range."""
        trend = self.features.trend
        terms = [(member.line, share) for member, share in zip(self.members, shares, strict=True)]
        lines = [(line, share) for line, share in [*terms, (trend and trend.beyond, 1)] if line]
        if not lines:
            return None
        outputs = self.features.target.outputs
        weights, biases = np.zeros((len(self.inputs), outputs)), np.zeros(outputs)
        for line, share in lines:
            weights[[self._places[id(each)] for each in line.inputs]] += (
                share * line.network.weights[0]
            )
            biases += share * line.network.biases[0]
        return linear_network(weights, biases)

    def values(self, side: Side) -> Any:
        """The inputs of some rows as their fold has them; CSR if they include the tail."""
        sheet, tail = side.sheet, len(self.features.division.tail) * self.has_tail
        values = sheet.read(self.inputs[: len(self.inputs) - tail], side.chosen)
        if sheet.values is not None:
            for own, place in self._learned.items():
                values[:, own] = sheet.values[side.chosen, place]
        if not tail:
            return values
        from scipy import sparse

        return sparse.hstack([sparse.csr_matrix(values), sheet.tail[side.chosen]], "csr")

    def pairs(self, side: Side) -> dict[int, Input]:
        """By their places, the means of two columns, as that side's fold would look them up."""
        inputs = {own: side.sheet.inputs[place] for own, place in self._learned.items()}
        return {own: each for own, each in inputs.items() if len(each.columns) > 1}

    def common_places(self) -> Array:
        """Of the dense inputs, but for the means that only some folds chose."""
        dense = len(self.inputs) - len(self.features.division.tail) * self.has_tail
        shared = set(range(self.features.dense))
        for fold in self.features.folds:
            shared &= set(fold.own_inputs(self.features.dense).tolist())
        others = [own for own, place in self._learned.items() if place not in shared]
        return np.setdiff1d(np.arange(dense), others)

    @cached_property
    def _learned(self) -> dict[int, int]:
        """For each input that is learned from the targets, its place among the features'."""
        features = self.features
        places = {
            id(features.inputs[place]): place for place in range(features.fixed, features.dense)
        }
        return {own: places[key] for key, own in self._places.items() if key in places}

    def _widened(self, member: Member) -> Network:
        """With weights of zero for the inputs that it did not have, and its scales folded in."""
        network, inputs = member.network, len(self.inputs)
        places = np.array([self._places[id(self.features.inputs[place])] for place in member.view])
        waved, count = _waves(network)
        waves = (int(places[:waved].max()) + 1, count) if waved else None
        layout = replace(network.layout, sizes=(inputs, *network.sizes[1:]), waves=waves)
        parameters = np.zeros(layout.parameter_count, np.float32)
        weights, biases = layout.split(parameters)
        for new, old in zip(
            [*weights[1:], *biases], [*network.weights[1:], *network.biases], strict=True
        ):
            new[:] = old
        first, own = network.weights[0], network.wave_parameters
        weights[0][places] = first[: len(places)] * (1 if own is None else own[0][:, None])
        if own is not None and (views := layout.wave_views(parameters)) is not None:
            views[0][:], views[1][places[:waved]], views[2][places[:waved]] = 1, own[1], own[2]
            by_input = weights[0][inputs:].reshape(-1, count, first.shape[1])
            by_input[places[:waved]] = first[len(places) :].reshape(waved, count, -1)
        return Network.from_parameters(layout, parameters)


def _waves(network: Network) -> tuple[int, int]:
    waved, count = network.layout.waves or (0, 0)
    return (waved, count) if waved * count else (0, 0)
