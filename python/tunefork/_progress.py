"""One line of progress, redrawn in place in a terminal or a notebook."""

import math
import shutil
import sys
import time

from ._library import decode, lib
from ._values import config_text, read_config

_REDRAW_S = 0.1
_BAR_CELLS = 20


def is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _describe(event: int) -> str:
    trials, planned, elapsed_s = (
        lib.tfk_event_number(event, key) for key in (b"trials", b"planned", b"elapsed_s")
    )
    line = f"{trials:.0f} trials"
    if math.isfinite(planned) and planned >= trials > 0:
        bar = "#" * round(_BAR_CELLS * trials / planned)
        line = f"[{bar:-<{_BAR_CELLS}}] {trials:.0f}/{planned:.0f}"
    line += f", {elapsed_s:.0f} s"
    if best := lib.tfk_event_best(event):
        config = config_text(read_config(lib.tfk_trial_config(best)))
        line += f", best {lib.tfk_trial_time_ms(best):.4g} ms with {config}"
    return line


class Progress:
    def __init__(self) -> None:
        # Notebooks show standard error as an alarm.
        self._stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        self._drawn_at = -math.inf
        self._width = 0

    def announce(self, event: int) -> None:
        self.close()
        print(decode(lib.tfk_event_message(event)), file=self._stream, flush=True)

    def draw(self, event: int, force: bool = False) -> None:
        if not force and time.monotonic() - self._drawn_at < _REDRAW_S:
            return
        self._drawn_at = time.monotonic()
        line = _describe(event)
        if self._stream.isatty():
            line = line[: shutil.get_terminal_size().columns - 1]
        print("\r" + line.ljust(self._width), end="", file=self._stream, flush=True)
        self._width = len(line)

    def close(self) -> None:
        if self._width:
            print(file=self._stream, flush=True)
        self._width = 0
