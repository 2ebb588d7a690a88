"""Forms made from ``Settings`` dataclasses, with magicgui's widgets."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, get_args, get_origin

from magicgui import widgets
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hsi.core.arguments import alternatives_of
from napari_hsi.core.errors import HsiError
from napari_hsi.core.settings import Settings, field_types
from napari_hsi.gui.state.field_text import from_text, to_text, words_of
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.widgets.basics import Choice, form, ignore_wheel, label
from napari_hsi.project.words import CHOICES, field_captions, kind_caption
from napari_hsi.recipes.classifier import Estimator
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.objects import Pixels

Changed = Callable[[Any], object]
"""Gets the new value. It may refuse it by raising ``HsiError``."""
NONE = "none"
ADD = "add a step…"
_REFUSED = "QLineEdit, QComboBox, QSpinBox {background: rgba(213, 94, 0, 130)}"
EMPTY = {"unit": "Each pixel", "bands": "All good bands", "features": "The spectrum as it is"}
"""What an empty slot amounts to."""
HEADINGS = {
    "unit": "What gets an answer",
    "spectrum_steps": "Steps on each sample’s spectrum",
    "bands": "The bands that the model sees",
    "features": "What the model looks at",
    "classifier": "The method",
    "decision": "How the answer is settled",
}
"""In place of a slot's help, where that would not fit measured values."""


class _Form(QWidget):
    """A column of widgets that shows one value. The status line says why an edit is refused."""

    def __init__(self, state: ProjectState, changed: Changed) -> None:
        super().__init__()
        self._state, self._changed = state, changed
        self._captions: dict[str, str] = {}
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(3)

    def _discard(self, widget: QWidget) -> None:
        self.body.removeWidget(widget)
        widget.setEnabled(False)
        widget.hide()
        widget.deleteLater()

    def _offer(self, make: Callable[[], Any]) -> bool:
        try:
            self._changed(make())
        except HsiError as error:
            self._state.complain(_in_captions(str(error), self._captions))
            return False
        return True


class SettingsForm(_Form):
    """A widget for each field of one settings class."""

    def __init__(self, state: ProjectState, settings: Settings, changed: Changed) -> None:
        super().__init__(state, changed)
        self.kind: Any = type(settings)
        self._shown, self._loading = settings, False
        self._accepted: dict[str, Any] = {}
        self.refused: list[str] = []
        """The fields whose edits were refused. They are tinted until that is mended."""
        captions = self._captions = field_captions(settings)
        self.widgets = {
            spec.name: self._widget(spec)
            for spec in fields(settings)
            if not spec.metadata.get("learned")
        }
        self._rows = form({captions[name]: w.native for name, w in self.widgets.items()})
        self.body.addWidget(self._rows)
        self._load(settings)

    def value(self) -> Settings:
        """Return what the widgets hold, or raise the error that says what is wrong with it."""
        types = field_types(self.kind)
        return replace(
            self._shown,
            **{
                name: from_text(w.value, types[name])
                if isinstance(w, widgets.LineEdit)
                else w.value
                for name, w in self.widgets.items()
            },
        )

    def show_value(self, settings: Settings) -> None:
        """Show settings of this form's class. An edit in progress survives if they are the same."""
        if settings != self._shown:
            self._load(settings)

    def hide_fields(self, names: Collection[str]) -> None:
        """Hide these fields, and show all others."""
        layout: Any = self._rows.layout()
        for name, widget in self.widgets.items():
            layout.setRowVisible(widget.native, name not in names)

    def _load(self, settings: Settings) -> None:
        self._shown, self._loading = settings, True
        for name, widget in self.widgets.items():
            value = getattr(settings, name)
            widget.value = to_text(value) if isinstance(widget, widgets.LineEdit) else value
        self._loading = False
        self._mark(is_accepted=True)

    def _mark(self, *, is_accepted: bool) -> None:
        held = {name: widget.value for name, widget in self.widgets.items()}
        if is_accepted:
            self._accepted = held
        before, self.refused = self.refused, [n for n in held if held[n] != self._accepted[n]]
        for name in {*before, *self.refused}:
            self.widgets[name].native.setStyleSheet(_REFUSED if name in self.refused else "")

    def _widget(self, spec: Any) -> Any:
        annotation, limits = field_types(self.kind)[spec.name], spec.metadata
        widget: Any
        if annotation is bool:
            widget = widgets.CheckBox()
        elif (words := words_of(annotation)) is not None:
            widget = widgets.ComboBox(choices=[(CHOICES.get(w, str(w or NONE)), w) for w in words])
        elif annotation is int and (limits.get("max") or 2**31) < 2**31:
            widget = widgets.SpinBox(min=limits["min"] or 0, max=limits["max"])
            widget.native.setKeyboardTracking(False)
        else:
            widget = widgets.LineEdit()
            widget.native.setPlaceholderText(limits.get("help", ""))
            widget.native.setMaxLength(2**24)
            widget.native.editingFinished.connect(self._edited)
        if not isinstance(widget, widgets.LineEdit):
            widget.changed.connect(self._edited)
            ignore_wheel(widget.native)
        widget.tooltip = limits.get("help", "")
        return widget

    def _edited(self) -> None:
        # A discarded form is disabled, which takes the focus from it and so ends an edit.
        if not self._loading and self.isEnabled():
            if self.refused:
                self._state.say("")
            self._mark(is_accepted=self._offer(self.value))


class SlotForm(_Form):
    """A choice among the members of a family, and the form of the chosen one."""

    def __init__(
        self, state: ProjectState, family: type[Settings], changed: Changed, *, empty: str | None
    ) -> None:
        super().__init__(state, changed)
        kinds = [kind for kind in family.kinds().values() if getattr(kind, "is_offered", True)]
        captions: dict[Any, str] = {
            kind: kind_caption(kind) if len(kinds) > 1 else "on"
            for kind in sorted(kinds, key=kind_caption)
            if kind is not Pixels
        }
        captions = ({None: empty} if empty else {}) | (captions or {family: "on"})
        self.kinds = Choice(captions, self._choose)
        self.body.addWidget(self.kinds)
        self.kinds.setHidden(len(captions) == 1)
        self.settings: SettingsForm | None = None
        self._shown: Settings | None = None

    def show_value(self, value: Settings | None) -> None:
        """Show a member of the family, or None."""
        value = self._shown = None if isinstance(value, Pixels) else value  # as good as empty
        self.kinds.select(None if value is None else type(value))
        if self.settings is not None and self.settings.kind is not type(value):
            self._discard(self.settings)
            self.settings = None
        if self.settings is not None and value is not None:
            self.settings.show_value(value)
        elif value is not None and fields(value) and not isinstance(value, Estimator):
            self.settings = SettingsForm(self._state, value, self._changed)
            self.settings.setContentsMargins(10, 0, 0, 0)
            self.body.addWidget(self.settings)

    def _choose(self, kind: type[Settings] | None) -> None:
        shown = None if self._shown is None else type(self._shown)
        if kind is not shown and not self._offer(lambda: kind and kind()):
            self.show_value(self._shown)


class ListForm(_Form):
    """Members of a family in order, such as steps. The last row adds one."""

    def __init__(self, state: ProjectState, family: type[Settings], changed: Changed) -> None:
        super().__init__(state, changed)
        self._family, self.rows = family, list[SlotForm]()
        self._shown: tuple[Settings, ...] = ()

    def show_value(self, values: tuple[Settings, ...]) -> None:
        """Show these members."""
        self._shown = values
        while len(self.rows) > len(values) + 1:
            self._discard(self.rows.pop())
        while len(self.rows) < len(values) + 1:
            self.rows.append(
                SlotForm(self._state, self._family, self._setter(len(self.rows)), empty=ADD)
            )
            self.body.addWidget(self.rows[-1])
        for row, value in zip(self.rows, (*values, None), strict=True):
            row.show_value(value)
            row.kinds.setItemText(0, ADD if value is None else "remove this step")

    def _setter(self, index: int) -> Changed:
        def put(value: Settings | None) -> None:
            new = () if value is None else (value,)
            self._changed((*self._shown[:index], *new, *self._shown[index + 1 :]))

        return put


class RecipeForm(QWidget):
    """Some slots of a recipe. ``changed`` gets a slot as a keyword."""

    def __init__(
        self, state: ProjectState, slots: Sequence[str], changed: Callable[..., object]
    ) -> None:
        super().__init__()
        helps = {spec.name: spec.metadata["help"] for spec in fields(Recipe)}
        self.slots: Mapping[str, Any] = {slot: _slot_form(state, slot, changed) for slot in slots}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        self._headings = {}
        for slot, widget in self.slots.items():
            heading = self._headings[slot] = label(HEADINGS.get(slot, helps[slot]))
            heading.setStyleSheet("font-weight: bold; padding-top: 3px")
            layout.addWidget(heading)
            layout.addWidget(widget)

    def show_value(self, recipe: Recipe, idle: Collection[str] = ()) -> None:
        """Show a recipe. Its ``idle`` slots would have no effect, and are hidden while empty."""
        for slot, widget in self.slots.items():
            widget.show_value(value := getattr(recipe, slot))
            for part in (widget, self._headings[slot]):
                part.setHidden(slot in idle and not value)


def _in_captions(message: str, captions: Mapping[str, str]) -> str:
    """Return a message about settings with their names as the form has them. Quotes stay."""

    def spelled(match: re.Match[str]) -> str:
        name = match[0]
        return name if name[0] == "'" else f'"{captions.get(name, name.replace("_", " "))}"'

    message = re.sub(r"^[a-z-]+: ", "", message)  # the short name of what the form is of
    return re.sub(r"'[^']*'|\b[a-z]+(?:_[a-z]+)+\b", spelled, message)


def _slot_form(
    state: ProjectState, slot: str, changed: Callable[..., object]
) -> SlotForm | ListForm:
    def put(value: Any) -> None:
        changed(**{slot: value})

    annotation = field_types(Recipe)[slot]
    if get_origin(annotation) is tuple:
        return ListForm(state, get_args(annotation)[0], put)
    family, *optional = alternatives_of(annotation)
    return SlotForm(state, family, put, empty=EMPTY.get(slot, NONE) if optional else None)
