"""The few layers that are ours. They are found by object, and may be renamed or deleted."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_hsi.gui.napari_internals import finish_zooming, forget_extent, forget_strokes
from napari_hsi.gui.placement import layer_data
from napari_hsi.gui.state.overlays import Overlay

ROLES = {
    "image": 1.0,
    "mask": 0.5,
    "objects": 0.6,
    "map": 0.6,
    "check": 0.8,
    "paint": 1.0,
    "selection": 0.75,
}
"""From the bottom to the top, each with its opacity."""


class Layers:
    """Shows one overlay for each role, updating its layer in place."""

    def __init__(self, viewer: Any) -> None:
        self.viewer = viewer
        self._layers: dict[str, Any] = {}
        self._shown: dict[str, Overlay] = {}
        self._wanted: dict[str, Overlay | None] = {}
        self._retired: list[Any] = []
        self.roles = {"image"}
        self.captions: Any = None
        """A layer of text, which stays above all of these."""

    def get(self, role: str) -> Any:
        """Return the layer of a role, unless there is none or the user has deleted it."""
        layer = self._layers.get(role)
        return layer if layer is not None and layer in self.viewer.layers else None

    def owns(self, layer: Layer) -> bool:
        """Say whether a layer is one of ours."""
        return any(layer is own for own in self._layers.values())

    def adopt(self, role: str, layer: Layer) -> None:
        """Take over a layer that our reader made."""
        self._layers[role] = layer

    def show(self, role: str, overlay: Overlay | None) -> None:
        """Show an overlay, or nothing. A layer is made only once a page asks for its role."""
        if overlay is self._wanted.get(role):
            return
        self._wanted[role] = overlay
        layer = self.get(role)
        if overlay is None:
            if layer is not None and role in self._shown:
                self._update(role, layer, _blank(self._shown[role]))
                self._layers[role].metadata = {}
        elif layer is not None or role in self.roles:
            self._draw(role, overlay)

    def focus(self, roles: set[str]) -> None:
        """Show the layers of these roles, bringing back deleted ones, and hide our others."""
        self.roles = roles | {"image"}
        for role in ROLES:
            if (layer := self.get(role)) is not None:
                layer.visible = role in self.roles
            elif role in self.roles and (overlay := self._wanted.get(role)) is not None:
                self._draw(role, overlay)

    def clear(self, kept: set[str]) -> None:
        """Take away all but the layers of some roles, as when another project is opened."""
        for role in set(self._layers) - kept:
            self.retire(self._layers.pop(role))
            self._wanted.pop(role, None)

    def retire(self, layer: Any) -> None:
        """Hide a layer, if there is one, until ``sweep`` removes it."""
        if layer is not None:
            layer.visible = False
            self._retired.append(layer)

    def sweep(self) -> None:
        """Remove a layer that was replaced. That is slow, so it gets a turn of its own."""
        if self._retired and (layer := self._retired.pop()) in self.viewer.layers:
            self.viewer.layers.remove(layer)

    def select_top(self) -> None:
        """Select the topmost of our layers in view, unless the user works on one of their own."""
        selection = self.viewer.layers.selection
        shown = [
            layer for role in ROLES if role in self.roles and (layer := self.get(role)) is not None
        ]
        if shown and (selection.active is None or self.owns(selection.active)):
            selection.active = shown[-1]

    def _draw(self, role: str, overlay: Overlay) -> None:
        layer = self.get(role)
        if layer is not None and _kind_of(layer) == overlay.kind:
            self._update(role, layer, overlay)
        else:
            self._add(role, overlay)

    def _add(self, role: str, overlay: Overlay) -> None:
        layer = self.get(role)
        layers, selected = self.viewer.layers, set(self.viewer.layers.selection)
        data, options, kind = layer_data(overlay, editable=role == "paint")
        new = Layer.create(data, options | {"opacity": ROLES[role]}, kind)
        new.editable = role == "paint"
        above = [self.get(other) for other in list(ROLES)[list(ROLES).index(role) :]]
        above += [other for other in layers if other is self.captions]
        if role == "image":
            above += [other for other in layers if hasattr(other, "selected_label")]
        index = min((layers.index(o) for o in above if o is not None), default=len(layers))
        self._layers[role], self._shown[role] = new, overlay
        if index < len(layers):
            finish_zooming(self.viewer)
        layers.insert(index, new)
        if layer is not None:
            new.visible = role in self.roles
            self.retire(layer)
            selected.discard(layer)
        # A result that arrives must not take the brush out of the user's hand.
        if kept := [other for other in selected if other in layers]:
            layers.selection.active = kept[0]

    def _update(self, role: str, layer: Any, overlay: Overlay) -> None:
        before = self._shown.get(role)
        data, options, _ = layer_data(overlay, editable=role == "paint")
        if before is None or overlay.pixels is not before.pixels:
            layer.data = data
            if role != "paint":
                layer.editable = False
            elif not forget_strokes(layer):
                # An undo would put another cube's strokes on this one, so take a new layer.
                self._add(role, overlay)
                return
        if tuple(layer.scale) != options["scale"]:
            layer.scale = options["scale"]
        if not layer.visible:
            forget_extent(layer)
        if overlay.kind == "classes" and (before is None or overlay.legend != before.legend):
            layer.colormap, layer.features = options["colormap"], options.get("features")
        if overlay.kind == "values":
            layer.contrast_limits_range = layer.contrast_limits = options["contrast_limits"]
            if before is None or overlay.colormap != before.colormap:
                layer.colormap = options["colormap"]
        if before is None or overlay.name != before.name:
            layer.name = overlay.name
        layer.metadata = options["metadata"]
        self._shown[role] = overlay


def points_layer(viewer: Any, layer: Any, name: str, **style: Any) -> Any:
    """Return a layer of points, which is added if it is not there. The selected layer stays so."""
    if layer is None or layer not in viewer.layers:
        active = viewer.layers.selection.active
        layer = viewer.add_points(ndim=2, name=name, **style)
        viewer.layers.selection.active = active
    return layer


def _kind_of(layer: Any) -> str:
    return "classes" if hasattr(layer, "selected_label") else "colour" if layer.rgb else "values"


def _blank(overlay: Overlay) -> Overlay:
    fill = np.nan if overlay.kind == "values" else 0
    pixels = np.full((2, 2, *overlay.pixels.shape[2:]), fill, overlay.pixels.dtype)
    return replace(overlay, name=overlay.name.partition(" (")[0], pixels=pixels)
