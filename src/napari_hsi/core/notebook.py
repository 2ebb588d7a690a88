"""Results show themselves as text, and in Jupyter with their tables."""

from html import escape

import pandas as pd

from napari_hsi.core.formatting import number_text


class ShownInNotebooks:
    """A result with a summary, tables and notes."""

    notes: tuple[str, ...]

    def summary(self) -> str:
        """Return the headline."""
        raise NotImplementedError

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the main tables, by their captions."""
        return {}

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *self.notes])

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{escape(line)}</strong></p>" for line in self.summary().splitlines()]
        for caption, frame in self.tables().items():
            table = frame.to_html(max_rows=40, na_rep="–", float_format=number_text)
            parts.append(f"<p>{escape(caption)}</p>{table}")
        parts += [f"<p><small>{escape(note)}</small></p>" for note in self.notes]
        return f"<div>{''.join(parts)}</div>"
